library_sources += files(
  'backlog.c',
  'budget.c',
  'control.c',
  'estimate.c',
  'handles.c',
  'kernel.c',
  'region_history.c',
  'region_tree.c',
  'site.c',
  'thread.c',
  'trace.c',
)

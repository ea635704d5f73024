library_sources += files(
  'busy.c',
  'idle.c',
  'interval_union.c',
  'spans.c',
)

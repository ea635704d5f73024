library_sources += files(
  'busy.c',
  'calls.c',
  'idle.c',
  'interval_union.c',
  'observers.c',
  'reset.c',
  'spans.c',
)

library_sources += files(
  'intervals.c',
  'pace.c',
  'rows.c',
  'stream.c',
  'timers.c',
  'tracker.c',
  'trimmed_mean.c',
)

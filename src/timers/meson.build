library_sources += files(
  'intervals.c',
  'rows.c',
  'stream.c',
  'timers.c',
  'tracker.c',
  'trimmed_mean.c',
)

library_sources += files(
  'ending.c',
  'life.c',
  'metrics_file.c',
  'output.c',
  'own_file.c',
  'rank.c',
  'reporter.c',
  'signals.c',
  'trace_file.c',
)

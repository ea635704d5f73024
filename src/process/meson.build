library_sources += files(
  'ending.c',
  'identity.c',
  'life.c',
  'metrics_file.c',
  'output.c',
  'own_file.c',
  'rank.c',
  'reporter.c',
  'signals.c',
  'title.c',
  'trace_file.c',
)

library_sources += files(
  'collector.c',
  'demangle.c',
  'hang.c',
  'pass.c',
)

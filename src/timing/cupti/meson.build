library_sources += files(
  'buffers.c',
  'library.c',
  'match.c',
  'results.c',
  'session.c',
)

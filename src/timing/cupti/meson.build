library_sources += files(
  'buffers.c',
  'hand_over.c',
  'inside.c',
  'library.c',
  'match.c',
  'results.c',
  'session.c',
)

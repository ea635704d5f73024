library_sources += files(
  'drain.c',
  'placing.c',
  'positions.c',
  'slowdown.c',
  'stream_model.c',
)

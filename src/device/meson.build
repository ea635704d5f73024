core_sources += files(
  'capture.c',
  'context.c',
  'driver.c',
  'image.c',
  'memory.c',
  'streams.c',
  'visit.c',
)

library_sources += files(
  'devices.c',
  'launches.c',
  'regions.c',
  'snapshot.c',
  'waits.c',
)

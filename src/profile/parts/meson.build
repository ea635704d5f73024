core_sources += files(
  'devices.c',
  'kernels.c',
  'members.c',
  'process.c',
  'steps.c',
  'timers.c',
  'waits.c',
)

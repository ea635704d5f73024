core_sources += files(
  'devices.c',
  'kernels.c',
  'members.c',
  'process.c',
  'sensors.c',
  'stacks.c',
  'steps.c',
  'timers.c',
  'waits.c',
)

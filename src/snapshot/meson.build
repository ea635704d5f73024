library_sources += files(
  'devices.c',
  'findings.c',
  'frames.c',
  'graph_names.c',
  'history.c',
  'idle_stacks.c',
  'launches.c',
  'regions.c',
  'sensors.c',
  'snapshot.c',
  'steps.c',
  'waits.c',
)

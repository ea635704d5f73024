library_sources += files(
  'copy.c',
  'launch.c',
  'marked_steps.c',
  'outside_steps.c',
  'region.c',
  'submission.c',
  'teardown.c',
  'wait_log.c',
  'waits.c',
)

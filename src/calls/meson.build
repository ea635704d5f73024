library_sources += files(
  'copy.c',
  'graph_content.c',
  'launch.c',
  'marked_steps.c',
  'outside_steps.c',
  'region.c',
  'running_code.c',
  'submission.c',
  'teardown.c',
  'wait_log.c',
  'waits.c',
)

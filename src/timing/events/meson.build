# Pure arithmetic, which the unit tests link.
core_sources += files('stream_tail.c')
library_sources += files(
  'alignment.c',
  'correct.c',
  'dispatch.c',
  'event_clock.c',
  'read.c',
)

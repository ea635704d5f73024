core_sources += files(
  'alignment.c',
  'event_clock.c',
  'stream_tail.c',
)

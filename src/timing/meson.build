library_sources += files(
  'slot_events.c',
  'source.c',
)

core_sources += files(
  'arena.c',
  'clock.c',
  'io.c',
  'log.c',
  'pool.c',
  'settings.c',
  'sort.c',
  'symbols.c',
  'table.c',
  'text.c',
  'wait.c',
)

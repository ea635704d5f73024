library_sources += files('reading.c', 'series.c', 'thread.c')

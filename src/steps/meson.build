library_sources += files('observer.c')

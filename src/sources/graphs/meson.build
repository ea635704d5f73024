core_sources += files('../../profile/collectives.c')
library_sources += files()

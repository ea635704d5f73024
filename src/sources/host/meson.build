core_sources += files('../../base/proc.c', '../../profile/liveness.c')
library_sources += files()

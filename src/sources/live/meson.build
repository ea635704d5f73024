core_sources += files()
library_sources += files()
library_sources += files('../../calls/running_code.c')

core_sources += files()
library_sources += files()

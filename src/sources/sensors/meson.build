core_sources += files('../../analysis/device_change.c', '../../analysis/memory_growth.c',
                      '../../profile/parts/sensors.c', '../../report/text/summary_sensors.c')
library_sources += files('../../snapshot/sensors.c', '../../timers/pace.c')

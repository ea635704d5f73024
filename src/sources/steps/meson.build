core_sources += files('../../analysis/breakdown.c', '../../analysis/step_changes.c',
                      '../../report/text/summary_history.c')
library_sources += files('../../snapshot/history.c', '../../snapshot/steps.c')

core_sources += files('../../profile/collectives.c', '../../analysis/region_totals.c',
                      '../../base/numbered.c', '../../report/text/summary_region_sums.c')
library_sources += files('../../calls/graph_content.c', '../../device/image.c',
                         '../../snapshot/graph_names.c', '../../state/admission.c',
                         '../../state/graph.c',
                         '../../api/nvtx_intervals.c')

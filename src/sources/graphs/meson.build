core_sources += files('../../profile/collectives.c')
library_sources += files('../../calls/graph_content.c', '../../device/image.c',
                         '../../snapshot/graph_names.c', '../../state/admission.c',
                         '../../state/graph.c')

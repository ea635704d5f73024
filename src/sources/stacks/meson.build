core_sources += files(
  '../../profile/parts/stacks.c',
  '../../report/text/summary_findings.c',
)
library_sources += files(
  '../../snapshot/findings.c',
  '../../snapshot/frames.c',
)

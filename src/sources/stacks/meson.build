core_sources += files(
  '../../cli/debug_lines.c',
  '../../profile/parts/stacks.c',
  '../../report/text/summary_findings.c',
)
library_sources += files(
  '../../snapshot/findings.c',
  '../../snapshot/frames.c',
)

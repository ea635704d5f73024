core_sources += files(
  '../../profile/workers.c',
  '../../report/files/ranks_json.c',
  '../../report/text/summary_ranks_balance.c',
)
library_sources += files()

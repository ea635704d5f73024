core_sources += files(
  'csv.c',
  'folded.c',
  'profile_json.c',
  'prometheus.c',
  'ranks_json.c',
  'trace_json.c',
)

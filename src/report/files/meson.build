core_sources += files(
  'csv.c',
  'folded.c',
  'profile_json.c',
  'prometheus.c',
  'trace_json.c',
)

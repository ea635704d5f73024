core_sources += files(
  'builder.c',
  'collectives.c',
  'fields.c',
  'histogram.c',
  'labels.c',
  'liveness.c',
  'member.c',
  'merge.c',
  'merge_finish.c',
  'profile.c',
  'workers.c',
)

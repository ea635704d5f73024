core_sources += files(
  'builder.c',
  'fields.c',
  'histogram.c',
  'labels.c',
  'member.c',
  'merge.c',
  'profile.c',
)

core_sources += files(
  'diff.c',
  'diff_counts.c',
  'diff_noise.c',
  'diff_run.c',
  'focus.c',
  'order.c',
  'ranks.c',
  'ranks_straggler.c',
  'top_regions.c',
  'verdict.c',
)

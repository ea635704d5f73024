library_sources += files(
  'binding.c',
  'markers.c',
  'nvtx.c',
  'nvtx_intervals.c',
  'nvtx_names.c',
  'timer_lines.c',
)

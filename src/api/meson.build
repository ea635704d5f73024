library_sources += files(
  'markers.c',
  'nvtx.c',
  'nvtx_names.c',
  'timer_lines.c',
)

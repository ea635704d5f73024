core_sources += files(
  'figure.c',
  'json_writer.c',
  'kernel_label.c',
  'kernel_name.c',
  'out.c',
  'page.c',
  'ratio.c',
)

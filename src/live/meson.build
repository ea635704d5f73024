library_sources += files(
  'glance.c',
  'mailbox.c',
  'render.c',
  'totals.c',
)

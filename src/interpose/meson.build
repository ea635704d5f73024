library_sources += files(
  'binding.c',
  'dlsym.c',
  'kinds.c',
  'libc_endings.c',
  'libc_environment.c',
  'libc_exec.c',
  'libc_signals.c',
  'libc_streams.c',
  'look_up.c',
  'objects.c',
  'wrappers.c',
)
library_sources += files('dlsym_' + host_machine.cpu_family() + '.S')

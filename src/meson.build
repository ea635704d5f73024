source_include = [include_directories('.'), public_include]
source_args = cc.get_supported_arguments('-Wconversion', '-Wshadow', '-Wformat=2',
                                         '-Wno-format-nonliteral', '-Wstrict-prototypes')

# What the library, the command and the unit tests share. Nothing here exports a symbol.
core = static_library('core', files(run_command('sh', '-c', 'cd "$0" && ls base/*.c profile/*.c analysis/*.c report/*.c device/*.c; true', meson.current_source_dir(), check: true).stdout().split()),
  include_directories: public_include, c_args: source_args, dependencies: [cuda_headers, threads, libdl], pic: true,
  gnu_symbol_visibility: 'hidden')

library_sources = files(run_command('sh', '-c', 'cd "$0" && ls record/*.c process/*.c interpose/*.c', meson.current_source_dir(), check: true).stdout().split(),
  'interpose/dlsym_' + host_machine.cpu_family() + '.S')

subdir('report/web')

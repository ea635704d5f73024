project('gputime', 'c', version: '0.1.0', license: 'MIT', meson_version: '>=1.0',
        default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2'])

if host_machine.system() != 'linux' or host_machine.cpu_family() not in ['x86_64', 'aarch64']
  error('gputime runs on Linux, on x86-64 and aarch64')
endif

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', language: 'c')

# A wheel's build brings NVIDIA's header packages, and installs into the Python package's folder.
for_wheel = get_option('wheel')
cuda_include = get_option('toolkit_include')
install_folders = {'library': get_option('libdir'), 'command': get_option('bindir')}
if for_wheel
  python = import('python').find_installation(pure: false)
  package_folder = python.get_install_dir() / 'gputime'
  install_folders = {'library': package_folder, 'command': package_folder}
  if cuda_include == ''
    cuda_include = run_command(python, files('src/python/find_headers.py'),
                               check: true).stdout().strip()
  endif
endif
if cuda_include == ''
  search = run_command('sh', files('scripts/find-cuda'), check: false)
  if search.returncode() != 0
    error(search.stderr().strip())
  endif
  cuda_include = search.stdout().strip()
endif
# -idirafter, since the folder may be /usr/include, which must not precede a cross compiler's own.
cuda_headers = declare_dependency(
  compile_args: [cuda_include == '/usr/include' ? '-idirafter' : '-isystem', cuda_include])
threads = dependency('threads')
libdl = cc.find_library('dl', required: false)
public_include = include_directories('include')

subdir('src')
release_argument = '-DGPUTIME_RELEASE="@0@"'.format(meson.project_version())

# nodelete: its threads and handlers outlive a dlclose. now: no symbol is bound in a signal
# handler. Bsymbolic: its own calls can't be taken over by another library.
libgputime = shared_library('gputime', library_sources, link_with: core,
  include_directories: source_include, c_args: [source_args, release_argument],
  link_args: ['-Wl,-z,nodelete', '-Wl,-z,now', '-Wl,-Bsymbolic',
              '-Wl,--version-script=' + meson.project_source_root() / 'src/hidden.map'],
  dependencies: [cuda_headers, threads, libdl], gnu_symbol_visibility: 'hidden',
  install: true, install_dir: install_folders['library'])

# Declared here, so that it is built beside the library.
subdir('src/cli')
gputime_command = executable('gputime', cli_sources, include_directories: source_include,
  c_args: [source_args, cli_args], dependencies: cli_dependencies,
  install: true, install_dir: install_folders['command'])

if for_wheel
  subdir('src/python')
else
  install_headers('include/gputime.h')
  # --undefined keeps the library in --as-needed mode, where the header can't: in -fPIC code.
  import('pkgconfig').generate(name: 'gputime',
    libraries: ['-L${libdir}', '-Wl,--undefined=gputime_api', '-lgputime'],
    description: 'A CUDA profiler to leave on', variables: {'preload': '${libdir}/libgputime.so'})
endif

cuda_version = cc.get_define('CUDA_VERSION', prefix: '#include <cuda.h>',
                             dependencies: cuda_headers).to_int()
with_tests = get_option('tests').require(cuda_version >= 13000,
  error_message: 'the simulator needs the headers of CUDA 13; scripts/test fetches them')
if with_tests.allowed()
  cmocka = dependency('cmocka', required: with_tests)
  subdir('tests')
endif

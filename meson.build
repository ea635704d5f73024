project('gputime', 'c', version: '0.1.0', license: 'MIT', meson_version: '>=1.0',
        default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', language: 'c')

cuda_include = get_option('cuda_include')
if cuda_include == ''
  cuda_include = '/usr/local/cuda/include'
endif
cuda_headers = declare_dependency(compile_args: ['-isystem', cuda_include])
threads = dependency('threads')
libdl = cc.find_library('dl', required: false)
public_include = include_directories('include')
cmocka = dependency('cmocka', required: get_option('tests'))

if not get_option('tests').disabled()
  subdir('tests/sim')
endif

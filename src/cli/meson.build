# A wheel can't count on the system's Jansson, so it always carries the one in subprojects/.
jansson = dependency('jansson', version: '>=2.11', required: false, allow_fallback: false)
if for_wheel or not jansson.found()
  bundled = subproject('jansson', required: false)
  jansson = bundled.found() ? bundled.get_variable('jansson_dep') : disabler()
endif

# How the installed command finds the library, even after the prefix has been moved.
libdir = get_option('prefix') / get_option('libdir')
libdir_from_bindir = get_option('libdir')
foreach part : get_option('bindir').split('/')
  libdir_from_bindir = '..' / libdir_from_bindir
endforeach

cli_reader_sources = files('json_file.c', 'read_fields.c', 'read_profile.c')
cli_sources = [cli_reader_sources, files(
  'ask.c', 'debug_lines.c', 'diff.c', 'files.c', 'formats.c', 'jobs.c', 'load.c', 'main.c',
  'options.c', 'output.c', 'processes.c', 'report.c', 'run.c', 'running.c', 'top.c')]
cli_args = [release_argument,
            '-DGPUTIME_LIBDIR="@0@"'.format(libdir),
            '-DGPUTIME_LIBDIR_FROM_BINDIR="@0@"'.format(libdir_from_bindir)]
cli_dependencies = [declare_dependency(link_with: [web, core]), jansson, threads, libdl,
                    cc.find_library('m')]

jansson = dependency('jansson', version: '>=2.11', required: false)
if not jansson.found()
  warning('Jansson was not found, so the gputime command is not built; install libjansson-dev')
  subdir_done()
endif

cli_sources = files('files.c', 'formats.c', 'jobs.c', 'json_file.c', 'load.c', 'main.c', 'options.c',
                    'read_fields.c', 'read_profile.c', 'report.c')
cli_args = ['-DGPUTIME_RELEASE="@0@"'.format(meson.project_version())]
gputime = executable('gputime', cli_sources, link_with: core, include_directories: source_include,
  c_args: [source_args, cli_args], dependencies: [jansson, threads])

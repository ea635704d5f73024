jansson = dependency('jansson', version: '>=2.11', required: false, disabler: true)

cli_sources = files('files.c', 'formats.c', 'jobs.c', 'json_file.c', 'load.c', 'main.c', 'options.c',
                    'read_fields.c', 'read_profile.c', 'report.c')
cli_args = ['-DGPUTIME_RELEASE="@0@"'.format(meson.project_version())]
cli_dependencies = [declare_dependency(link_with: [web, core]), jansson, threads]

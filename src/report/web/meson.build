web_template = custom_target('template', input: 'page.html', output: 'template.c',
  depend_files: ['page.css', 'basics.js', 'table.js', 'tables.js', 'overview.js', 'flame.js',
                 'history.js', 'sensors.js', 'ranks.js', 'main.js'],
  command: [find_program('python3'), files('embed.py'), '@INPUT@', '@OUTPUT@'])

# For the command alone: the preloaded library carries no page.
web = static_library('web', 'html.c', 'overview_json.c', web_template, link_with: core,
  include_directories: source_include, c_args: source_args)

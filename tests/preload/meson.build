scenario_main = static_library('scenario', 'scenario.c',
  include_directories: [sim_include, public_include], dependencies: cuda_headers)
scenario = declare_dependency(link_with: [scenario_main, sim_driver],
  include_directories: ['.', sim_include, public_include],
  dependencies: [cuda_headers, threads, libdl])

subdir('scenarios')

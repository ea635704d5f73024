executable('replay', 'pace.c', 'replay.c', 'steps.c', link_with: sim_driver,
           include_directories: [sim_include, public_include],
           dependencies: [cuda_headers, threads, libdl])

if has_nvml_header
  executable('watched', 'watched.c', link_with: sim_nvml, dependencies: [scenario, nvml_headers])
  # It has only static assertions.
  static_library('nvml_layout', 'layout.c', include_directories: source_include,
                 c_args: '-Wno-deprecated-declarations', dependencies: nvml_headers)
endif
if cmocka.found()
  test('series', executable('series', 'series.c', '../../src/sensors/series.c', link_with: core,
                            include_directories: [source_include, '../unit'],
                            dependencies: [cmocka, threads, cuda_headers]),
       suite: 'unit', timeout: 120)
endif

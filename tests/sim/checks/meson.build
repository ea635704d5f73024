sim_harness = static_library('gpusim_harness', 'harness.c', include_directories: sim_include,
                             dependencies: [sim_dependencies, cmocka])

# Linked ahead of libc, the clock takes effect as it does when preloaded. It goes in by path, since
# a sanitizer's own clock_gettime would make it look unneeded to the linker.
sim_virtual = ['-Wl,--no-as-needed', sim_clock.full_path()]
sim_checks = [
  # name, source, clock, runtime, its version
  ['capture', 'capture.c', sim_virtual, [], 0],
  ['handles', 'handles.c', sim_virtual, [], 0],
  ['lookup', 'lookup.c', sim_virtual, [], 0],
  ['memory', 'memory.c', sim_virtual, [], 0],
  ['model', 'model.c', sim_virtual, [], 0],
  ['process', 'process.c', [], [], 0],
  ['timeline', 'timeline.c', sim_virtual, [], 0],
  ['runtime_13', 'runtime.c', sim_virtual, sim_runtime, 13000],
  ['runtime_12', 'runtime.c', sim_virtual, sim_runtime_12, 12080],
  ['runtime_static', 'runtime.c', sim_virtual, sim_runtime_static, 13000],
]

# The old driver is not among a test's `depends`: Meson would put its folder on LD_LIBRARY_PATH.
foreach check : sim_checks
  program = executable(check[0], check[1], include_directories: sim_include,
                       c_args: '-DRUNTIME_VERSION=@0@'.format(check[4]), link_args: check[2],
                       link_with: [sim_harness, check[3], sim_driver],
                       link_depends: [sim_clock, sim_driver_old],
                       dependencies: [sim_dependencies, cmocka])
  test('sim_' + check[0], program, suite: 'sim', timeout: 120,
       env: {'GPUSIM_OLD_DRIVER_PATH': sim_driver_old.full_path()})
endforeach

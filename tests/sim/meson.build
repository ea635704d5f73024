sim_include = include_directories('.')
sim_dependencies = [cuda_headers, threads, libdl]

# Like NVIDIA's libraries, these bind their own symbols, so that a look-up gives the simulator's
# function even where a preloaded library exports the same name. Their exit, fork and thread
# handlers must outlive a dlclose.
sim_link_args = ['-Wl,-Bsymbolic', '-Wl,-z,nodelete']

sim_driver_core = static_library('gpusim_driver',
  files('driver/array.c', 'driver/busy.c', 'driver/capture.c', 'driver/context.c',
        'driver/copy.c', 'driver/copy_pitched.c', 'driver/observer.c', 'driver/transfer.c',
        'driver/device.c', 'driver/entry.c', 'driver/errors.c', 'driver/event.c',
        'driver/graph.c', 'driver/graph_exec.c', 'driver/handles.c', 'driver/launch.c',
        'driver/ledger.c', 'driver/lookup.c', 'driver/memory.c', 'driver/module.c',
        'driver/settings.c', 'driver/stream.c', 'driver/virtual_memory.c', 'driver/waiting.c'),
  dependencies: sim_dependencies, gnu_symbol_visibility: 'hidden', pic: true)
sim_driver_exports = files('driver/exports.c')
sim_driver_options = {
  'soversion': '1',
  'link_whole': sim_driver_core,
  'link_args': sim_link_args,
  'include_directories': sim_include,
  'dependencies': sim_dependencies,
  'gnu_symbol_visibility': 'hidden',
}
sim_driver = shared_library('cuda', sim_driver_exports, kwargs: sim_driver_options)
subdir('old')

sim_runtime_sources = files('runtime/device.c', 'runtime/errors.c', 'runtime/launch.c',
                            'runtime/loader.c', 'runtime/memory.c', 'runtime/registry.c',
                            'runtime/stream.c')

# --default-symver gives each symbol the library's soname as its version, as in the real runtime.
sim_runtime = shared_library('cudart', sim_runtime_sources, soversion: '13',
  c_args: '-DGPUSIM_RUNTIME_VERSION=13000', link_args: sim_link_args + '-Wl,--default-symver',
  dependencies: sim_dependencies, gnu_symbol_visibility: 'hidden')

# Named in two halves, since only one target can own the name "cudart" and the link libcudart.so.
sim_runtime_12 = shared_library('cudart.so', sim_runtime_sources, name_suffix: '12',
  c_args: '-DGPUSIM_RUNTIME_VERSION=12080', link_args: sim_link_args + '-Wl,--default-symver',
  dependencies: sim_dependencies, gnu_symbol_visibility: 'hidden')

sim_runtime_static = static_library('gpusim_cudart', sim_runtime_sources, pic: true,
  c_args: ['-DGPUSIM_RUNTIME_VERSION=13000', '-DGPUSIM_STATIC_RUNTIME'],
  dependencies: sim_dependencies, gnu_symbol_visibility: 'hidden')

# Sanitizers read the clock while they start, before instrumented code can run.
sim_clock = shared_library('gpusim_clock', 'clock.c',
  c_args: '-fno-sanitize=all', link_args: '-fno-sanitize=all')

if cmocka.found()
  subdir('checks')
endif

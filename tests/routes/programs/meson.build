# Most of these must not link the driver: how they reach it is what they test.
route_options = {
  'include_directories': [sim_include, public_include],
  'dependencies': [cuda_headers, threads, libdl],
}

# With a RUNPATH of its own folder, for the test of dlopen.
executable('probe', 'probe.c', build_rpath: '$ORIGIN', kwargs: route_options)
executable('allocator', 'allocator.c', c_args: ['-fno-sanitize=all', '-fno-builtin'],
           link_args: '-fno-sanitize=all', kwargs: route_options)

foreach name, runtime : {'13': sim_runtime, '12': sim_runtime_12, 'hidden': sim_runtime_static}
  executable('runtime_' + name, 'runtime_work.c', link_with: runtime, kwargs: route_options)
  executable('runtime_' + name + '_ptsz', 'runtime_work.c', link_with: runtime,
             c_args: '-DCUDA_API_PER_THREAD_DEFAULT_STREAM', kwargs: route_options)
  shared_module('extension_' + name, 'extension.c', link_with: runtime, kwargs: route_options)
endforeach

executable('driver_linked', 'driver_work.c', c_args: '-DLINKED', link_with: sim_driver,
           kwargs: route_options)
executable('driver_loaded', 'driver_work.c', kwargs: route_options)

inner_driver = shared_library('inner_driver', sim_driver_exports, kwargs: sim_driver_options)
shared_library('outer_driver', 'outer_driver.c', link_depends: inner_driver,
               link_args: ['-Wl,-Bsymbolic', '-Wl,--no-as-needed', inner_driver.full_path()],
               kwargs: route_options)
shared_module('driverless_runtime', 'driverless_runtime.c', kwargs: route_options)
shared_module('future_driver', 'future_driver.c', link_args: '-Wl,-Bsymbolic',
              kwargs: route_options)

shared_module('limiter', 'limiter.c', link_args: '-Wl,-Bsymbolic', kwargs: route_options)
shared_module('pauser', 'pauser.c', kwargs: route_options)

# Unoptimised, so that no call of dlsym becomes a jump.
foreach name : ['interposer', 'plugin']
  shared_module(name, name + '.c', c_args: ['-O0', '-U_FORTIFY_SOURCE'], kwargs: route_options)
endforeach

foreach name : ['copies', 'measure', 'regions']
  executable(name, name + '.c', dependencies: scenario)
endforeach

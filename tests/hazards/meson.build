foreach name : ['captures', 'contexts', 'endings', 'forks', 'locks', 'script', 'signal_script']
  executable(name, name + '.c', dependencies: scenario, export_dynamic: name == 'locks')
endforeach

executable('runtime', 'runtime.c', dependencies: scenario, link_with: sim_runtime)

# Sanitizers call into it while they start, before instrumented code can run.
faults = static_library('faults', 'faults.c', c_args: '-fno-sanitize=all')
foreach name : ['limits', 'surroundings', 'sweep']
  executable(name, name + '.c', dependencies: scenario, link_whole: faults, export_dynamic: true)
endforeach

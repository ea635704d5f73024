foreach name : ['captures', 'contexts', 'endings', 'forks']
  executable(name, name + '.c', dependencies: scenario)
endforeach

executable('runtime', 'runtime.c', dependencies: scenario, link_with: sim_runtime)

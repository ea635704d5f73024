foreach program : ['timers', 'loops', 'ranges', 'script']
  executable(program, program + '.c', dependencies: scenario)
endforeach

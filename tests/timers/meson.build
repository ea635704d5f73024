foreach program : ['timers', 'loops', 'ranges']
  executable(program, program + '.c', dependencies: scenario)
endforeach

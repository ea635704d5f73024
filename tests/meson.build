subdir('sim')
subdir('preload')
foreach folder : ['unit', 'routes', 'hazards', 'replay', 'timers', 'cli', 'bench']
  if import('fs').exists(folder / 'meson.build')
    subdir(folder)
  endif
endforeach

# A program for each file here. A new one needs `meson setup --reconfigure`, as scripts/test does.
listing = run_command('find', meson.current_source_dir(), '-name', '*.c', '-printf', '%f\\n',
                      check: true)
foreach file : listing.stdout().split()
  executable(file.split('.')[0], file, dependencies: scenario)
endforeach

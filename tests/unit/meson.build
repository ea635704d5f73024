# A test for each file here. A new one needs `meson setup --reconfigure`, as scripts/test does.
if cmocka.found()
  listing = run_command('find', meson.current_source_dir(), '-name', '*.c', '-printf', '%f\\n',
                        check: true)
  foreach file : listing.stdout().split()
    name = file.split('.')[0]
    test(name, executable(name, file, link_with: core, include_directories: source_include,
                          dependencies: [cmocka, threads]),
         suite: 'unit', timeout: 120)
  endforeach
endif

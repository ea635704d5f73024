foreach source : run_command('sh', '-c', 'cd "$0" && ls *.c', meson.current_source_dir(),
                             check: true).stdout().split()
  executable(source.split('.')[0], source, dependencies: scenario)
endforeach

# Not extension_module, which knows the stable ABI only from Meson 1.3 on.
free_threaded = python.get_variable('SOABI').split('-')[1].endswith('t')
shared_module('_core', 'entries.c', 'interpreter.c', 'module.c', 'owner.c', 'region.c',
  'reports.c', 'timers.c', name_prefix: '',
  name_suffix: free_threaded ? python.get_variable('EXT_SUFFIX').substring(1) : 'abi3.so',
  c_args: free_threaded ? [] : '-DPy_LIMITED_API=0x030a0000',
  include_directories: source_include, gnu_symbol_visibility: 'hidden',
  dependencies: [python.dependency(), threads, libdl], install: true, install_dir: package_folder)

foreach name : ['__init__.py', '__main__.py', '_core.pyi', '_decorators.py', '_metrics.py',
                '_phases.py', '_profiles.py', '_streams.py', '_summary.py', '_timers.py',
                '_tracker.py', '_types.py', 'lightning.py', 'py.typed', 'transformers.py']
  python.install_sources('gputime' / name, subdir: 'gputime')
endforeach
install_data(meson.project_source_root() / 'include/gputime.h',
             install_dir: package_folder / 'include')

# Not extension_module, which knows the stable ABI only from Meson 1.3 on.
shared_module('_core', 'module.c', 'owner.c', 'region.c', 'timers.c',
  name_prefix: '', name_suffix: 'abi3.so', c_args: '-DPy_LIMITED_API=0x030a0000',
  include_directories: source_include, gnu_symbol_visibility: 'hidden',
  dependencies: [python.dependency(), threads, libdl], install: true, install_dir: package_folder)

python.install_sources('gputime/__init__.py', 'gputime/__main__.py', 'gputime/_core.pyi',
  'gputime/_decorators.py', 'gputime/_streams.py', 'gputime/_timers.py', 'gputime/_tracker.py',
  'gputime/py.typed', subdir: 'gputime')
install_data(meson.project_source_root() / 'include/gputime.h',
             install_dir: package_folder / 'include')

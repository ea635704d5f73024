source_include = [include_directories('.'), public_include]
source_args = cc.get_supported_arguments('-Wconversion', '-Wshadow', '-Wformat=2',
                                         '-Wno-format-nonliteral', '-Wstrict-prototypes')
# A wrapper zeroes its state at every call, which GCC's generic tuning does with a slow `rep stos`.
source_args += cc.get_supported_arguments('-mtune=skylake')
# Without it a prefetch for writing is one for reading. Older processors ignore the instruction.
source_args += host_machine.cpu_family() == 'x86_64' ? ['-mprfchw'] : []

# Each folder lists its files in one of these. `core` is what the library, the command and the unit
# tests share: each takes only the objects that it uses, and nothing in it exports a symbol.
core_sources = []
library_sources = []
foreach folder : ['base', 'profile', 'profile/parts', 'analysis', 'report', 'report/text',
                  'report/files', 'device', 'state', 'usage', 'usage/estimate', 'steps', 'stacks', 'sensors',
                  'timing', 'timing/events', 'timing/cupti', 'collect', 'calls', 'timers',
                  'snapshot', 'process', 'live', 'interpose', 'api']
  subdir(folder)
endforeach

core = static_library('core', core_sources, include_directories: public_include,
  c_args: source_args, dependencies: [cuda_headers, threads, libdl], pic: true,
  gnu_symbol_visibility: 'hidden')

subdir('report/web')

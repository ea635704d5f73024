project('jansson', 'c', version: '2.14', license: 'MIT')

# 'var' appears only in a comment there, but Meson warns without it.
configure_file(input: 'src/jansson_config.h.in', output: 'jansson_config.h', configuration: {
  'json_inline': 'inline', 'json_have_long_long': 1, 'json_have_localeconv': 1,
  'json_have_atomic_builtins': 1, 'json_have_sync_builtins': 1, 'var': 'var'})

# gputime runs on Linux alone, which has all of these.
system = configuration_data({'USE_URANDOM': 1})
foreach name : ['ATOMIC_BUILTINS', 'CLOSE', 'ENDIAN_H', 'FCNTL_H', 'GETPID', 'GETTIMEOFDAY', 'OPEN',
                'READ', 'SCHED_H', 'SCHED_YIELD', 'STDINT_H', 'SYS_PARAM_H', 'SYS_STAT_H',
                'SYS_TIME_H', 'SYS_TYPES_H', 'UNISTD_H']
  system.set('HAVE_' + name, 1)
endforeach
configure_file(output: 'jansson_private_config.h', configuration: system)

sources = []
foreach name : ['dump', 'error', 'hashtable', 'hashtable_seed', 'load', 'memory', 'pack_unpack',
                'strbuffer', 'strconv', 'utf', 'value', 'version']
  sources += 'src' / name + '.c'
endforeach

jansson_dep = declare_dependency(
  link_with: static_library('jansson', sources, c_args: ['-w', '-DHAVE_CONFIG_H']),
  include_directories: include_directories('.', 'src', is_system: true))

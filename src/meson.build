source_include = include_directories('.')
source_args = cc.get_supported_arguments('-Wconversion', '-Wshadow', '-Wformat=2',
                                         '-Wno-format-nonliteral', '-Wstrict-prototypes')

# What the library, the command and the unit tests share. Nothing here exports a symbol.
core = static_library('core', files(
    'base/arena.c', 'base/clock.c', 'base/io.c', 'base/log.c', 'base/settings.c', 'base/sort.c',
    'base/symbols.c', 'base/table.c', 'base/text.c', 'base/wait.c',
    'profile/histogram.c', 'profile/profile.c',
    'report/figure.c', 'report/json_writer.c', 'report/kernel_label.c', 'report/out.c',
    'report/page.c', 'report/profile_json.c', 'report/summary.c', 'report/summary_kernels.c',
    'report/summary_regions.c', 'report/summary_waits.c',
    'device/alignment.c', 'device/capture.c', 'device/context.c', 'device/driver.c',
    'device/event_clock.c',
  ),
  c_args: source_args, dependencies: [cuda_headers, threads, libdl], pic: true,
  gnu_symbol_visibility: 'hidden')

library_sources = files(
  'record/backlog.c', 'record/collector.c', 'record/demangle.c', 'record/handles.c',
  'record/harvest.c', 'record/kernel.c', 'record/launch.c', 'record/region.c', 'record/settle.c',
  'record/snapshot.c', 'record/teardown.c', 'record/thread.c', 'record/waits.c',
  'process/ending.c', 'process/life.c', 'process/output.c', 'process/profile_file.c',
  'process/reporter.c', 'process/signals.c',
  'interpose/binding.c', 'interpose/dlsym.c', 'interpose/kinds.c', 'interpose/libc_hooks.c',
  'interpose/look_up.c', 'interpose/markers.c', 'interpose/objects.c', 'interpose/wrappers.c',
  'interpose/dlsym_' + host_machine.cpu_family() + '.S',
)

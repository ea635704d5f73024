source_include = [include_directories('.'), public_include]
source_args = cc.get_supported_arguments('-Wconversion', '-Wshadow', '-Wformat=2',
                                         '-Wno-format-nonliteral', '-Wstrict-prototypes')
# A wrapper zeroes its state at every call, which GCC's generic tuning does with a slow `rep stos`.
source_args += cc.get_supported_arguments('-mtune=skylake')

# What the library, the command and the unit tests share. Each takes only the objects that it uses,
# and nothing here exports a symbol.
core = static_library('core', files(
    'base/arena.c', 'base/clock.c', 'base/io.c', 'base/log.c', 'base/pool.c', 'base/settings.c',
    'base/sort.c', 'base/symbols.c', 'base/table.c', 'base/text.c', 'base/wait.c',
    'profile/builder.c', 'profile/fields.c', 'profile/histogram.c', 'profile/labels.c',
    'profile/member.c', 'profile/merge.c', 'profile/profile.c',
    'analysis/diff.c', 'analysis/diff_counts.c', 'analysis/diff_noise.c', 'analysis/diff_run.c',
    'analysis/focus.c', 'analysis/order.c',
    'analysis/ranks.c', 'analysis/ranks_straggler.c', 'analysis/top_regions.c',
    'analysis/verdict.c',
    'report/conclusion.c', 'report/csv.c', 'report/diff_text.c', 'report/diff_text_ending.c',
    'report/figure.c',
    'report/folded.c', 'report/json_writer.c', 'report/kernel_label.c', 'report/kernel_name.c',
    'report/out.c', 'report/page.c', 'report/profile_json.c', 'report/prometheus.c',
    'report/ratio.c', 'report/summary.c', 'report/summary_copies.c', 'report/summary_coverage.c',
    'report/summary_hang.c', 'report/summary_idle.c', 'report/summary_kernels.c',
    'report/summary_names.c', 'report/summary_ranks.c', 'report/summary_ranks_list.c',
    'report/summary_ranks_stuck.c', 'report/summary_ranks_tables.c', 'report/summary_regions.c',
    'report/summary_steps.c', 'report/summary_timers.c', 'report/summary_waits.c',
    'report/trace_json.c',
    'device/alignment.c', 'device/capture.c', 'device/context.c', 'device/cover.c',
    'device/cupti.c', 'device/cupti_buffers.c', 'device/cupti_library.c', 'device/driver.c',
    'device/event_clock.c', 'device/memory.c', 'device/stream_tail.c', 'device/streams.c',
  ),
  include_directories: public_include, c_args: source_args,
  dependencies: [cuda_headers, threads, libdl], pic: true, gnu_symbol_visibility: 'hidden')

library_sources = files(
  'record/activity.c', 'record/arrivals.c', 'record/backlog.c', 'record/budget.c',
  'record/collector.c', 'record/control.c', 'record/copy.c', 'record/demangle.c',
  'record/estimate.c', 'record/handles.c', 'record/hang.c', 'record/harvest.c', 'record/history.c',
  'record/idle.c', 'record/kernel.c', 'record/launch.c', 'record/outside_steps.c',
  'record/region.c', 'record/region_tree.c',
  'record/settle.c', 'record/site.c', 'record/snapshot.c', 'record/snapshot_devices.c',
  'record/snapshot_launches.c', 'record/snapshot_regions.c', 'record/snapshot_waits.c',
  'record/steps.c', 'record/submission.c', 'record/teardown.c', 'record/thread.c',
  'record/timeline.c', 'record/timer_intervals.c', 'record/timer_place.c', 'record/timer_rows.c',
  'record/timer_spread.c', 'record/timers.c', 'record/trace.c', 'record/tracker.c',
  'record/waits.c',
  'process/ending.c', 'process/life.c', 'process/metrics_file.c', 'process/output.c',
  'process/own_file.c', 'process/rank.c', 'process/reporter.c', 'process/signals.c',
  'process/trace_file.c',
  'interpose/binding.c', 'interpose/dlsym.c', 'interpose/kinds.c', 'interpose/libc_hooks.c',
  'interpose/look_up.c', 'interpose/markers.c', 'interpose/nvtx.c', 'interpose/nvtx_names.c',
  'interpose/objects.c', 'interpose/timer_lines.c', 'interpose/wrappers.c',
  'interpose/dlsym_' + host_machine.cpu_family() + '.S',
)

subdir('report/web')

#include "profile/fields.h"

#include <stddef.h>

/* ROW names the struct of the table being declared. */
#define FIELD(name, member, kind, rule, ...)                                                       \
    {                                                                                              \
        .key = name, .offset = offsetof(ROW, member), .type = FIELD_##kind, .merge = MERGE_##rule, \
        __VA_ARGS__                                                                                \
    }
#define SAME(member, kind, rule, ...) FIELD(#member, member, kind, rule, __VA_ARGS__)
#define IF(kind, member) .guard = GUARD_##kind, .other = offsetof(ROW, member)
#define IF_IDLE .guard = GUARD_IDLE
#define UNLESS(member) .unknown = offsetof(ROW, member)
#define LABELS(list) .labels = list, .label_count = LENGTH(list)
#define ROWS(shape, count) .inner = &shape, .other = offsetof(ROW, count)
/* An object in the file whose fields lie in ROW itself. */
#define GROUP(name, shape) \
    { .key = name, .type = FIELD_OBJECT, .inner = &shape }
#define SHAPE(name, ...)                                            \
    const struct shape name = {(const struct field[]){__VA_ARGS__}, \
                               LENGTH(((const struct field[]){__VA_ARGS__})), sizeof(ROW)}

static const struct label backend_labels[] = {[BACKEND_EVENTS] = {.key = "events"},
                                              [BACKEND_CPU] = {.key = "cpu"},
                                              [BACKEND_CUPTI] = {.key = "cupti"}};
static const struct label unit_labels[] = {[UNIT_AUTO] = {.key = "auto"},
                                           [UNIT_S] = {.key = "s"},
                                           [UNIT_MS] = {.key = "ms"},
                                           [UNIT_US] = {.key = "us"}};

/* clang-format off */
#define ROW struct profile_process
static SHAPE(process_shape,
    SAME(pid, INT, FIRST),
    SAME(host, NAME, FIRST),
    SAME(command, NAME, FIRST),
    SAME(started_unix_ms, OPTIONAL, MIN),
    SAME(written_unix_ms, OPTIONAL, MAX),
    SAME(rank, NUMBER, FIRST, IF(FLAG, ranked)),
    SAME(world_size, OPTIONAL, MAX),
    SAME(job, TEXT, FIRST),
    SAME(master, TEXT, FIRST));
#undef ROW

#define ROW struct profile_steps
static SHAPE(steps_shape,
    SAME(count, NUMBER, SUM),
    SAME(warmup, NUMBER, MAX),
    SAME(warming_up, FLAG, ANY),
    SAME(data_ns, NUMBER, SUM, IF(FLAG, data_known)),
    SAME(samples, NUMBER, SUM),
    SAME(wall, SERIES, SUM));
#undef ROW

#define ROW struct region_part
static SHAPE(region_part_shape,
    SAME(calls, NUMBER, SUM),
    SAME(wall_ns, NUMBER, SUM),
    SAME(sync_ns, NUMBER, SUM));
#undef ROW

#define ROW struct profile_region
SHAPE(region_shape,
    SAME(open, NUMBER, SUM),
    SAME(launches, LAUNCHES, SUM),
    SAME(syncs, NUMBER, SUM),
    SAME(sync_ns, NUMBER, SUM),
    SAME(outside_steps, OBJECT, SUM, .inner = &region_part_shape),
    SAME(idle_ns, NUMBER, SUM, IF_IDLE));
#undef ROW

#define ROW struct profile_kernel
SHAPE(kernel_shape,
    SAME(symbol, NAME, FIRST),
    SAME(name, NAME, FIRST),
    FIELD("calls", launches, LAUNCHES, SUM),
    SAME(too_short, NUMBER, SUM));
#undef ROW

#define ROW struct profile_share
SHAPE(share_shape, FIELD("calls", launches, LAUNCHES, SUM));
#undef ROW

#define ROW struct copies
SHAPE(copies_shape,
    FIELD("calls", work, LAUNCHES, SUM),
    SAME(bytes, NUMBER, SUM));
#undef ROW

#define ROW struct profile_wait
SHAPE(wait_shape,
    SAME(kind, CHOICE, FIRST, LABELS(wait_labels)),
    SAME(region, REGION, FIRST),
    SAME(after, WORK, FIRST),
    SAME(bytes, NUMBER, SUM),
    SAME(other_thread, FLAG, FIRST),
    SAME(unfinished, FLAG, FIRST),
    SAME(calls, NUMBER, SUM),
    SAME(wait_ns, NUMBER, SUM),
    SAME(max_ns, NUMBER, MAX));
#undef ROW

#define ROW struct profile_gap
SHAPE(gap_shape,
    SAME(before, WORK, FIRST),
    SAME(after, WORK, FIRST),
    SAME(count, NUMBER, SUM),
    SAME(idle_ns, NUMBER, SUM),
    SAME(max_ns, NUMBER, MAX));
#undef ROW

#define ROW struct profile_device
SHAPE(device_shape,
    SAME(index, INT, FIRST),
    SAME(name, NAME, FIRST),
    SAME(busy_ns, NUMBER, SUM, IF(FLAG, measured)),
    SAME(idle_ns, NUMBER, SUM, IF(FLAG, measured)),
    SAME(copy_only_ns, NUMBER, SUM, IF(FLAG, measured), UNLESS(overlap_unknown)),
    SAME(collective_only_ns, NUMBER, SUM, IF(FLAG, measured), UNLESS(overlap_unknown)),
    FIELD("idle_causes", idle_causes_ns, COUNTS, SUM, LABELS(idle_labels), IF(FLAG, measured),
          UNLESS(causes_unknown)));
#undef ROW

#define ROW struct profile_timer
SHAPE(timer_shape,
    SAME(name, NAME, FIRST),
    SAME(running, NUMBER, SUM),
    SAME(gpu_unmeasured, NUMBER, SUM),
    SAME(cpu, SERIES, SUM),
    SAME(gpu, SERIES, SUM));
#undef ROW

#define ROW struct profile_tracker
#define PHASE(constant, name, words)                                                     \
    FIELD(name "_last_ns", last_ns[constant], NUMBER, MAX, IF(SERIES, phases[constant])), \
    FIELD(name, phases[constant], SERIES, SUM),
SHAPE(tracker_shape,
    SAME(name, NAME, FIRST),
    SAME(samples, NUMBER, SUM),
    SAME(done, NUMBER, MIN),
    SAME(total, OPTIONAL, MAX),
    SAME(eta_ns, NUMBER, MAX, IF(FLAG, eta_known)),
    TRACKER_PHASES(PHASE));
#undef ROW

#define ROW struct profile_stuck_work
static SHAPE(stuck_work_shape,
    SAME(work, WORK, FIRST),
    SAME(region, REGION, FIRST),
    SAME(device, INT, FIRST),
    SAME(stream, NUMBER, FIRST),
    SAME(pending_ns, NUMBER, FIRST),
    SAME(certain, FLAG, FIRST));
#undef ROW

#define ROW struct profile_stuck_thread
static SHAPE(stuck_thread_shape,
    SAME(tid, NUMBER, FIRST),
    SAME(region, REGION, FIRST),
    SAME(in, TEXT, FIRST),
    SAME(in_ns, NUMBER, FIRST, IF(TEXT, in)));
#undef ROW

#define ROW struct profile_hang
static SHAPE(hang_shape,
    SAME(work, LIST, FIRST, ROWS(stuck_work_shape, work_count)),
    SAME(threads, LIST, FIRST, ROWS(stuck_thread_shape, thread_count)));
#undef ROW

#define ROW struct member_region
SHAPE(member_region_shape,
    SAME(wall_ns, NUMBER, SUM),
    SAME(gpu_ns, NUMBER, SUM),
    SAME(launch_ns, NUMBER, SUM),
    SAME(sync_ns, NUMBER, SUM),
    SAME(own_gpu_ns, NUMBER, SUM),
    SAME(own_cpu_ns, NUMBER, SUM));
#undef ROW

#define ROW struct member_kernel
SHAPE(member_kernel_shape, SAME(gpu_ns, NUMBER, SUM));
#undef ROW

#define ROW struct profile_member
SHAPE(member_shape,
    SAME(process, OBJECT, FIRST, .inner = &process_shape),
    SAME(complete, FLAG, FIRST),
    SAME(ended, TEXT, FIRST),
    SAME(wall_ns, NUMBER, FIRST),
    SAME(steps, NUMBER, FIRST),
    SAME(span_ns, NUMBER, FIRST),
    SAME(launches, LAUNCHES, FIRST),
    SAME(collective_calls, NUMBER, FIRST),
    SAME(collective_ns, NUMBER, FIRST),
    SAME(sync_ns, NUMBER, FIRST),
    SAME(own_cpu_ns, NUMBER, FIRST),
    SAME(open_region, REGION, FIRST),
    SAME(hang, OBJECT, FIRST, .inner = &hang_shape, IF(ROWS, hang.work_count)));
#undef ROW

#define ROW struct profile
static SHAPE(totals_shape,
    SAME(wall_ns, NUMBER, SUM),
    SAME(paused_ns, NUMBER, SUM),
    SAME(resets, NUMBER, MAX),
    SAME(launches, LAUNCHES, SUM),
    SAME(syncs, NUMBER, SUM),
    SAME(sync_ns, NUMBER, SUM),
    FIELD("idle_outside_regions_ns", root.idle_ns, NUMBER, SUM, IF_IDLE,
          UNLESS(idle_rest_unknown)),
    FIELD("idle_unattributed_ns", unattributed_idle_ns, NUMBER, SUM, IF_IDLE,
          UNLESS(idle_rest_unknown)),
    SAME(overhead_cpu_ns, NUMBER, SUM, UNLESS(overhead_cpu_unknown)),
    SAME(overhead_gpu_ns, NUMBER, SUM, UNLESS(overhead_gpu_unknown)));

static SHAPE(summary_shape,
    FIELD("unit", summary_unit, CHOICE, FIRST, LABELS(unit_labels)),
    FIELD("top", summary_top, OPTIONAL, FIRST),
    FIELD("region", focus, TEXT, FIRST));

SHAPE(profile_head_shape,
    SAME(complete, FLAG, ALL),
    SAME(ended, TEXT, APART),
    SAME(backend, CHOICE, FIRST, LABELS(backend_labels)),
    SAME(budget_ppm, OPTIONAL, MAX),
    GROUP("summary", summary_shape),
    SAME(process, OBJECT, FIRST, .inner = &process_shape),
    GROUP("totals", totals_shape),
    SAME(steps, OBJECT, FIRST, .inner = &steps_shape));

SHAPE(profile_tail_shape,
    SAME(waits, POINTERS, APART, ROWS(wait_shape, wait_count)),
    SAME(gaps, POINTERS, APART, ROWS(gap_shape, gap_count)),
    SAME(devices, LIST, APART, ROWS(device_shape, device_count)),
    SAME(timers, LIST, APART, ROWS(timer_shape, timer_count)),
    SAME(trackers, LIST, APART, ROWS(tracker_shape, tracker_count)),
    SAME(hang, OBJECT, APART, .inner = &hang_shape, IF(ROWS, hang.work_count)),
    SAME(untimed, COUNTS, SUM, LABELS(untimed_labels)),
    SAME(notes, COUNTS, SUM, LABELS(note_labels)));
#undef ROW
/* clang-format on */

bool field_is_known(const struct field *field, const struct profile *profile, const void *row) {
    if (field->unknown && FIELD_AT(bool, row, field->unknown)) {
        return false;
    }
    switch (field->guard) {
    case GUARD_FLAG:
        return FIELD_AT(bool, row, field->other);
    case GUARD_TEXT:
        return FIELD_AT(const char *, row, field->other) != NULL;
    case GUARD_SERIES: {
        const struct histogram *series = FIELD_AT(struct histogram *, row, field->other);
        return series && LOAD(series->count) > 0;
    }
    case GUARD_IDLE:
        return profile_idle_known(profile);
    case GUARD_ROWS:
        return FIELD_AT(size_t, row, field->other) > 0;
    case GUARD_NONE:
        break;
    }
    return true;
}

void *field_list_row(const struct field *list, const void *row, size_t index) {
    void *rows = FIELD_AT(void *, row, list->offset);
    return list->type == FIELD_POINTERS ? ((void **)rows)[index]
                                        : (char *)rows + index * list->inner->bytes;
}

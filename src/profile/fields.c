#include "profile/field_rows.h"

static const struct label backend_labels[] = {[BACKEND_EVENTS] = {.key = "events"},
                                              [BACKEND_CPU] = {.key = "cpu"},
                                              [BACKEND_CUPTI] = {.key = "cupti"}};
static const struct label unit_labels[] = {[UNIT_AUTO] = {.key = "auto"},
                                           [UNIT_S] = {.key = "s"},
                                           [UNIT_MS] = {.key = "ms"},
                                           [UNIT_US] = {.key = "us"}};

/* clang-format off */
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
    SAME(overhead_gpu_ns, NUMBER, SUM, UNLESS(overhead_gpu_unknown)),
    SAME(timed_by_cupti, NUMBER, SUM),
    SAME(slowdown_ppm, NUMBER, MAX, UNLESS(slowdown_unknown)),
    SAME(unassigned_gpu_ns, NUMBER, SUM),
    SAME(dispatch_removed, FLAG, ALL));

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
    SAME(findings, POINTERS, APART, ROWS(finding_shape, finding_count)),
    SAME(idle_stacks, POINTERS, APART, ROWS(stack_shape, idle_stack_count)),
    SAME(judged, OBJECT, SUM, .inner = &judged_shape),
    SAME(devices, LIST, APART, ROWS(device_shape, device_count)),
    SAME(timers, LIST, APART, ROWS(timer_shape, timer_count)),
    SAME(trackers, LIST, APART, ROWS(tracker_shape, tracker_count)),
    SAME(hang, OBJECT, APART, .inner = &hang_shape, IF(ROWS, hang.work_count)),
    SAME(untimed, COUNTS, SUM, LABELS(untimed_labels)),
    SAME(notes, COUNTS, SUM, LABELS(note_labels)),
    SAME(balance, OBJECT, APART, .inner = &balance_shape, IF(ROWS, member_count)),
    FIELD("ranks", members, LIST, APART, ROWS(member_shape, member_count), .guard = GUARD_ROWS,
          OMITTED));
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
    case GUARD_REGION:
        return FIELD_AT(const void *, row, field->other) != NULL;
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

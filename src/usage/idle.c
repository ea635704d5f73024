#include "usage/idle.h"

#include "base/clock.h"
#include "base/hooks.h"
#include "state/region_history.h"
#include "usage/observers.h"

/* A longer gap after a wait is the CPU's work, not a queue refilling; a longer launch call is the
 * driver loading something. */
#define LONG_NS MS_NS
/* The last rows are kept for long gaps, which a run may not meet until late. */
#define SHORT_GAP_ROWS (GAP_LIMIT * 3 / 4)

struct table gap_rows = TABLE_OF(struct gap_row, GAP_LIMIT, MIB / 8 + MIB / 8);
counter idle_outside_regions_ns;

static uint64_t overlap_ns(uint64_t from_ns, uint64_t to_ns, uint64_t start_ns, uint64_t end_ns) {
    return excess(to_ns < end_ns ? to_ns : end_ns, from_ns > start_ns ? from_ns : start_ns);
}

/* Moves as much of `wanted_ns` as is left to that cause. */
static void blame(uint64_t *cause_ns, uint64_t *left_ns, uint64_t wanted_ns) {
    uint64_t taken_ns = wanted_ns < *left_ns ? wanted_ns : *left_ns;
    *cause_ns += taken_ns;
    *left_ns -= taken_ns;
}

/* Its thread's waits between the two launches that can't have fallen before the gap. They were for
 * another device. */
static uint64_t waited_in_gap_ns(const struct gpu_work *before, const struct gpu_work *after) {
    return before->launcher == after->launcher
               ? excess(after->waited_ever_ns,
                        before->waited_ever_ns + excess(before->end_ns, before->called_ns))
               : 0;
}

static void find_causes(const struct gpu_work *before, const struct gpu_work *after,
                        uint64_t gap_ns, uint64_t *causes_ns) {
    uint64_t to_ns = after->start_ns;
    uint64_t from_ns = to_ns - gap_ns;
    uint64_t queued_ns = overlap_ns(from_ns, to_ns, after->returned_ns, to_ns);
    uint64_t left_ns = gap_ns - queued_ns;
    blame(&causes_ns[IDLE_PROFILER], &queued_ns, after->own_gpu_ns);
    causes_ns[IDLE_QUEUED] += queued_ns;

    const struct lead_in *lead_in = &after->lead_in;
    uint64_t call_ns = overlap_ns(from_ns, to_ns, after->called_ns, after->returned_ns);
    uint64_t blocked_ns = overlap_ns(
        from_ns, to_ns, lead_in->blocked_until_ns - lead_in->blocked_ns, lead_in->blocked_until_ns);
    blame(&causes_ns[IDLE_PROFILER], &left_ns, after->own_cpu_ns);
    blame(&causes_ns[IDLE_DRIVER], &left_ns, blocked_ns + (call_ns > LONG_NS ? call_ns : 0));
    uint64_t waited_ns = waited_in_gap_ns(before, after);
    blame(&causes_ns[IDLE_STALL], &left_ns, waited_ns);
    blame(&causes_ns[IDLE_STALL], &left_ns,
          left_ns <= LONG_NS ? excess(lead_in->waited_ns, waited_ns) : 0);
    blame(&causes_ns[IDLE_LAUNCH], &left_ns, call_ns > LONG_NS ? 0 : call_ns);
    causes_ns[IDLE_CPU] += left_ns;
}

static void charge(struct region *region, uint64_t ns, void *unused) {
    (void)unused;
    counter_add_own(region ? &region->idle_ns : &idle_outside_regions_ns, ns);
}

static void name_gap(const struct kernel *before, const struct kernel *after, uint64_t gap_ns) {
    struct key key = {.first = before, .second = after};
    struct gap_row *row = table_find(&gap_rows, key);
    if (!row && (gap_ns > LONG_NS || LOAD(gap_rows.ids_used) < SHORT_GAP_ROWS)) {
        row = table_add(&gap_rows, key);
    }
    if (row) {
        counter_raise(&row->max_ns, gap_ns);
        counter_add_own(&row->idle_ns, gap_ns);
        counter_add_own(&row->count, 1);
    }
}

/* What is charged to no region, nor to the time outside them, is reported as unattributed. */
void idle_explain(int device, const struct gpu_work *before, const struct gpu_work *after,
                  uint64_t gap_ns, counter causes_ns[IDLE_CAUSE_COUNT]) {
    struct idle_gap gap = {device, before, after, gap_ns, {0}};
    find_causes(before, after, gap_ns, gap.causes_ns);
    for (size_t cause = 0; cause < IDLE_CAUSE_COUNT; cause++) {
        counter_add_own(&causes_ns[cause], gap.causes_ns[cause]);
    }
    observers_see_gap(&gap);
    if (gap_ns > after->own_gpu_ns) {
        name_gap(before->kernel, after->kernel, gap_ns);
    }
    if (after->slack_ns <= LONG_NS || after->slack_ns <= gap_ns) {
        region_history_visit(after->thread, after->start_ns - gap_ns, after->start_ns, charge,
                             NULL);
    }
}

void idle_clear(void) {
    STORE(idle_outside_regions_ns, 0);
    for (uint32_t id = 0; id < LOAD(gap_rows.ids_used); id++) {
        struct gap_row *row = table_at(&gap_rows, id);
        if (row) {
            STORE(row->count, 0);
            STORE(row->idle_ns, 0);
            STORE(row->max_ns, 0);
        }
    }
}

static void reset_after_fork(void) {
    table_release(&gap_rows);
    STORE(idle_outside_regions_ns, 0);
}
AFTER_FORK(reset_after_fork);

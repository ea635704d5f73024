#include "api/nvtx_intervals.h"

#include "base/hooks.h"
#include "base/numbered.h"
#include "base/text.h"
#include "process/life.h"
#include "state/tally.h"
#include "timers/rows.h"

#define OPEN_INTERVAL_LIMIT 16384
#define PROBES 64
/* Of the rows for timers, so that names with a request's number in them leave the rest free. */
#define NUMBERED_NAMES 64

struct interval {
    uint64_t id; /* 0 for a free place */
    struct timer_row *row;
    uint64_t start_ns; /* on the clock that stands still in a pause */
};

/* The timers' lock guards these. */
static struct arena memory = {.quota_bytes = MIB / 2};
static struct interval *intervals;
static uint64_t last_id;
static struct table numbered_names = TABLE_OF(struct key, NUMBERED_NAMES, MIB / 32);

static struct timer_row *row_for(const char *name) {
    size_t length = text_clip(name, TIMER_NAME_LIMIT);
    char pattern[TIMER_NAME_LIMIT + 1];
    if (name_has_number(name, length) &&
        !table_find_or_add(&numbered_names,
                           (struct key){.text = name, .length = (uint32_t)length})) {
        name_pattern(pattern, name, length);
        name = pattern;
    }
    return timer_row_named(name);
}

static struct interval *free_interval(void) {
    if (!intervals) {
        intervals = arena_alloc(&memory, OPEN_INTERVAL_LIMIT * sizeof *intervals);
    }
    for (int i = 0; intervals && i < PROBES; i++) {
        struct interval *interval = &intervals[++last_id % OPEN_INTERVAL_LIMIT];
        if (interval->id == 0) {
            return interval;
        }
    }
    return NULL;
}

uint64_t nvtx_interval_start(const char *name) {
    if (!life_recording()) {
        return 0;
    }
    struct timer_row *row = row_for(name);
    pthread_mutex_lock(&timers_lock);
    struct interval *interval = free_interval();
    uint64_t id = interval ? last_id : 0;
    if (interval) {
        *interval = (struct interval){id, row, control_clock_ns(clock_now_ns())};
        counter_add(&row->running, 1);
    } else {
        count_note(NOTE_DROPPED_REGIONS);
    }
    pthread_mutex_unlock(&timers_lock);
    return id;
}

void nvtx_interval_end(uint64_t id) {
    if (id == 0) {
        return;
    }
    uint64_t end_ns = control_clock_ns(clock_now_ns());
    pthread_mutex_lock(&timers_lock);
    struct interval *interval = intervals ? &intervals[id % OPEN_INTERVAL_LIMIT] : NULL;
    if (interval && interval->id == id) {
        struct timer_row *row = interval->row;
        uint64_t wall_ns = control_span_ns(interval->start_ns, end_ns);
        timer_row_renew(row);
        if (wall_ns > 0 || !LOAD(control.paused)) {
            row_add(&row->cpu, wall_ns);
        }
        atomic_fetch_sub(&row->running, 1);
        interval->id = 0;
    }
    pthread_mutex_unlock(&timers_lock);
}

/* Ids go on rising, so that one from the parent ends nothing here. */
static void reset_after_fork(void) {
    intervals = NULL;
    arena_release(&memory);
    table_release(&numbered_names);
}
AFTER_FORK(reset_after_fork);

#include "timers/rows.h"

#include "base/hooks.h"
#include "base/text.h"
#include "state/tally.h"

#define TIMER_ROW_LIMIT 256
#define TRACKER_ROW_LIMIT 32
#define OTHERS \
    { .text = "(others)" }

pthread_mutex_t timers_lock = PTHREAD_MUTEX_INITIALIZER;
uint32_t timers_process;

static struct table timer_rows = TABLE_OF(struct timer_row, TIMER_ROW_LIMIT, 5 * MIB / 16);
static struct table tracker_rows = TABLE_OF(struct tracker_row, TRACKER_ROW_LIMIT, MIB / 8);
static struct timer_row other_timers = {.key = OTHERS};
static struct tracker_row other_trackers = {.key = OTHERS};
static struct arena buckets = {.quota_bytes = MIB / 4};

static void *row_named(struct table *table, const char *name, void *others) {
    size_t length = text_clip(name, TIMER_NAME_LIMIT);
    if (name[length]) {
        count_note(NOTE_CUT_NAMES);
    }
    void *row = table_find_or_add(table, (struct key){.text = name, .length = (uint32_t)length});
    if (!row) {
        count_note(NOTE_FOLDED_TIMERS);
    }
    return row ? row : others;
}

struct timer_row *timer_row_named(const char *name) {
    return row_named(&timer_rows, name, &other_timers);
}

struct tracker_row *tracker_row_named(const char *name) {
    return row_named(&tracker_rows, name, &other_trackers);
}

void timer_row_renew(struct timer_row *row) {
    uint32_t epoch = LOAD(control.epoch);
    if (LOAD(row->epoch) != epoch) {
        histogram_clear(&row->cpu);
        histogram_clear(&row->gpu);
        STORE(row->pending, 0);
        STORE(row->gpu_unmeasured, 0);
        STORE(row->epoch, epoch);
    }
}

void tracker_row_renew(struct tracker_row *row) {
    uint32_t epoch = LOAD(control.epoch);
    if (LOAD(row->epoch) != epoch) {
        for (size_t phase = 0; phase < TRACKER_PHASE_COUNT; phase++) {
            histogram_clear(&row->phases[phase]);
        }
        STORE(row->samples, 0);
        STORE(row->steady_samples, 0);
        STORE(row->steady_ns, 0);
        row->pace = (struct pace){0};
        STORE(row->epoch, epoch);
    }
}

void tracker_row_add_iteration(struct tracker_row *row, uint64_t samples, enum company company) {
    counter_add_own(&row->samples, samples);
    pace_add(&row->pace, LOAD(row->last_ns[PHASE_ITER]), samples, company);
    struct iterations steady = pace_steady(&row->pace);
    STORE(row->steady_samples, steady.samples);
    STORE(row->steady_ns, steady.ns);
}

void row_add(struct histogram *histogram, uint64_t ns) {
    histogram_add(histogram, ns, &buckets);
}

/* A copy, so that a report's figures agree with each other. NULL if it is empty. */
static struct histogram *copy_of(const struct histogram *from, struct arena *memory, bool *failed) {
    if (LOAD(from->count) == 0) {
        return NULL;
    }
    struct histogram *copy = arena_alloc(memory, sizeof *copy);
    if (copy) {
        histogram_merge(copy, from, memory);
    }
    *failed = *failed || !copy;
    return copy;
}

static bool take_timer(struct profile *profile, const struct timer_row *row, struct arena *memory) {
    bool failed = false;
    struct profile_timer timer = {.name = row->key.text, .running = LOAD(row->running)};
    if (LOAD(row->epoch) == LOAD(control.epoch)) {
        timer.gpu = copy_of(&row->gpu, memory, &failed);
        timer.gpu_unmeasured = LOAD(row->gpu_unmeasured);
        timer.gpu_unmeasured += profile->complete ? LOAD(row->pending) : 0;
        timer.cpu = copy_of(&row->cpu, memory, &failed);
    }
    if (timer.cpu || timer.gpu || timer.gpu_unmeasured > 0 || timer.running > 0) {
        profile->timers[profile->timer_count++] = timer;
    }
    return !failed;
}

static bool take_tracker(struct profile *profile, const struct tracker_row *row,
                         struct arena *memory) {
    if (LOAD(row->epoch) != LOAD(control.epoch)) {
        return true;
    }
    bool failed = false;
    bool used = false;
    uint64_t eta_ns = LOAD(row->eta_ns);
    struct profile_tracker tracker = {.name = row->key.text,
                                      .samples = LOAD(row->samples),
                                      .steady_samples = LOAD(row->steady_samples),
                                      .steady_ns = LOAD(row->steady_ns),
                                      .done = LOAD(row->done),
                                      .total = LOAD(row->total),
                                      .eta_known = eta_ns > 0,
                                      .eta_ns = excess(eta_ns, 1)};
    for (size_t phase = 0; phase < TRACKER_PHASE_COUNT; phase++) {
        tracker.phases[phase] = copy_of(&row->phases[phase], memory, &failed);
        tracker.last_ns[phase] = LOAD(row->last_ns[phase]);
        used = used || tracker.phases[phase];
    }
    if (used) {
        profile->trackers[profile->tracker_count++] = tracker;
    }
    return !failed;
}

bool timers_snapshot(struct profile *profile, struct arena *memory, uint64_t now_ns) {
    (void)now_ns;
    uint32_t timer_ids = LOAD(timer_rows.ids_used);
    uint32_t tracker_ids = LOAD(tracker_rows.ids_used);
    profile->timers = arena_alloc(memory, (timer_ids + 1) * sizeof *profile->timers);
    profile->trackers = arena_alloc(memory, (tracker_ids + 1) * sizeof *profile->trackers);
    bool taken = profile->timers && profile->trackers;
    for (uint32_t id = 0; taken && id <= timer_ids; id++) {
        const struct timer_row *row = id < timer_ids ? table_at(&timer_rows, id) : &other_timers;
        taken = !row || take_timer(profile, row, memory);
    }
    for (uint32_t id = 0; taken && id <= tracker_ids; id++) {
        const struct tracker_row *row =
            id < tracker_ids ? table_at(&tracker_rows, id) : &other_trackers;
        taken = !row || take_tracker(profile, row, memory);
    }
    return taken;
}

static void reset_after_fork(void) {
    pthread_mutex_init(&timers_lock, NULL);
    timers_process++;
    table_release(&timer_rows);
    table_release(&tracker_rows);
    arena_release(&buckets);
    other_timers = (struct timer_row){.key = OTHERS};
    other_trackers = (struct tracker_row){.key = OTHERS};
}
AFTER_FORK(reset_after_fork);

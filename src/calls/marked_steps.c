#include "calls/marked_steps.h"

#include "base/clock.h"
#include "base/hooks.h"
#include "calls/outside_steps.h"
#include "calls/region.h"
#include "state/reset.h"
#include "state/site.h"
#include "steps/marks.h"

/* Marks at only one end of a loop's body leave out the iteration before the first mark or after the
 * last. To tell such an iteration from set-up or clean-up, we note something that each step does:
 * the last region that it began, or else its last kernel. If that also ran outside the marks, so
 * did an iteration. */
struct loop_marker {
    /* A kernel has one site before the first mark and another after it, so these name it. */
    const void *region;
    const void *kernel;
    const counter *calls;
    uint64_t seen;
};

static struct arena memory = {.quota_bytes = MIB / 64};

static pthread_mutex_t steps_lock = PTHREAD_MUTEX_INITIALIZER;

/* Written under steps_lock. A snapshot reads the atomic fields. */
static struct steps {
    const void *tracker;
    counter ended;     /* steps, recorded or not */
    bool marked;       /* by gputime_step */
    bool has_training; /* a tracker has been followed */

    _Atomic bool data_known;
    _Atomic bool iteration_before;
    _Atomic uint32_t epoch;
    struct histogram wall;
    counter data_ns;
    counter samples;
    _Atomic(const counter *) marker_calls;
    counter marker_seen;

    /* The step under way. */
    bool is_open;
    struct moment start;
    const struct this_thread *thread; /* that began it */
    bool is_aside;                    /* another loop is running inside it */
    struct moment aside_since;
    uint64_t aside_ns;
    uint64_t open_data_ns;
    uint64_t open_samples;
    struct loop_marker loop_markers[2];
} steps;

static void renew(uint32_t epoch) {
    if (LOAD(steps.epoch) != epoch) {
        histogram_clear(&steps.wall);
        STORE(steps.data_ns, 0);
        STORE(steps.samples, 0);
        STORE(steps.iteration_before, false);
        STORE(steps.marker_calls, NULL);
        STORE(steps.epoch, epoch);
    }
}

static void begin_step(struct moment now) {
    steps.is_open = true;
    steps.start = now;
    steps.thread = &this_thread;
    steps.open_data_ns = steps.open_samples = steps.aside_ns = 0;
    outside_steps_may_end();
}

static void come_back(struct moment now) {
    if (steps.is_aside) {
        steps.is_aside = false;
        steps.aside_ns += excess(now.recorded_ns, steps.aside_since.recorded_ns);
        marks_add(MARK_RETURNS, now, 0);
        outside_steps_may_end();
        outside_steps_end();
    }
}

/* Returns whether the step was recorded. */
static bool end_step(struct moment *now) {
    uint64_t wall_ns;
    renew(now->epoch);
    come_back(*now);
    bool recorded = steps.is_open && moments_span(steps.start, *now, &wall_ns);
    if (recorded) {
        counter_add_own(&steps.data_ns, steps.open_data_ns);
        counter_add_own(&steps.samples, steps.open_samples);
        histogram_add(&steps.wall, excess(wall_ns, steps.aside_ns), &memory);
    }
    counter_add_own(&steps.ended, steps.is_open);
    if (steps.is_open && LOAD(steps.ended) == settings.warmup) {
        control_reset(false);
        *now = moment_at(clock_now_ns());
        renew(now->epoch);
        recorded = false;
    }
    marks_add(recorded ? MARK_ENDS : MARK_BEGINS, *now, LOAD(steps.ended));
    return recorded;
}

static void find_loop_markers(struct loop_marker found[2]) {
    const struct thread_state *state = this_thread.state;
    const struct region_stats *stats = state ? state->regions.last_begun : NULL;
    const struct site *site = this_thread.launched_site;
    if (stats && LOAD(stats->epoch) == LOAD(control.epoch)) {
        found[0] = (struct loop_marker){stats, NULL, &stats->calls, LOAD(stats->calls)};
    }
    if (site) {
        found[1] = (struct loop_marker){site->key.first, site->key.second, &site->tally.calls,
                                        LOAD(site->tally.calls)};
    }
}

static void check_loop_markers(bool recorded) {
    struct loop_marker found[2] = {{0}};
    find_loop_markers(found);
    for (size_t i = 0; recorded && i < LENGTH(found); i++) {
        struct loop_marker before = steps.loop_markers[i];
        bool same = found[i].region == before.region && found[i].kernel == before.kernel;
        if (found[i].seen > (found[i].calls == before.calls ? before.seen : 0)) {
            if (LOAD(steps.wall.count) == 1) {
                STORE(steps.iteration_before, same && before.seen > 0);
            }
            STORE(steps.marker_seen, found[i].seen);
            STORE(steps.marker_calls, found[i].calls);
            break;
        }
    }
    memcpy(steps.loop_markers, found, sizeof found);
}

void step_mark(void) {
    region_claim_main_thread();
    pthread_mutex_lock(&steps_lock);
    struct moment now = moment_at(clock_now_ns());
    steps.is_open = steps.is_open && steps.marked;
    steps.marked = true;
    check_loop_markers(end_step(&now));
    begin_step(now);
    outside_steps_end();
    pthread_mutex_unlock(&steps_lock);
}

static bool is_followed(const void *tracker) {
    steps.has_training = true;
    steps.tracker = steps.tracker ? steps.tracker : tracker;
    return steps.tracker == tracker;
}

void steps_follow(const void *tracker, struct moment now, bool ends) {
    pthread_mutex_lock(&steps_lock);
    if (!steps.marked && is_followed(tracker)) {
        region_claim_main_thread();
        steps.is_open = steps.is_open && ends;
        end_step(&now);
        begin_step(now);
    }
    pthread_mutex_unlock(&steps_lock);
}

void steps_add_data(const void *tracker, uint64_t ns) {
    pthread_mutex_lock(&steps_lock);
    if (is_followed(tracker)) {
        STORE(steps.data_known, true);
        steps.open_data_ns += ns;
    }
    pthread_mutex_unlock(&steps_lock);
}

void steps_add_samples(const void *tracker, uint64_t samples) {
    pthread_mutex_lock(&steps_lock);
    steps.open_samples += is_followed(tracker) ? samples : 0;
    pthread_mutex_unlock(&steps_lock);
}

void steps_leave(const void *tracker) {
    pthread_mutex_lock(&steps_lock);
    if (steps.tracker == tracker) {
        steps.tracker = NULL;
        steps.is_open = steps.is_open && steps.marked;
        if (!steps.is_open) {
            steps.is_aside = false;
            outside_steps_begin();
        }
    }
    pthread_mutex_unlock(&steps_lock);
}

void steps_enter(const void *tracker) {
    pthread_mutex_lock(&steps_lock);
    if (steps.tracker == tracker && steps.is_open) {
        if (steps.is_aside) {
            come_back(moment_at(clock_now_ns()));
        }
        outside_steps_end();
    }
    pthread_mutex_unlock(&steps_lock);
}

/* In a program that never trains, such a tracker's iterations may be the marked steps. Another
 * thread's loop runs beside the step, and doesn't interrupt it. */
void steps_see_other_loop(struct moment now, bool goes_on) {
    pthread_mutex_lock(&steps_lock);
    if (!goes_on) {
        come_back(now);
    } else if (steps.has_training && steps.is_open && !steps.is_aside &&
               steps.thread == &this_thread && LOAD(control.in_steps)) {
        steps.is_aside = true;
        steps.aside_since = now;
        marks_add(MARK_LEAVES, now, 0);
        outside_steps_begin();
    }
    pthread_mutex_unlock(&steps_lock);
}

static bool has_steps(void) {
    return LOAD(steps.epoch) == LOAD(control.epoch) && LOAD(steps.wall.count) > 0;
}

bool steps_have_clear_edges(void) {
    return has_steps() && !LOAD(steps.iteration_before);
}

struct step_totals steps_so_far(void) {
    return has_steps() ? (struct step_totals){LOAD(steps.wall.count), LOAD(steps.wall.sum_ns)}
                       : steps_found_so_far();
}

bool steps_snapshot(struct profile *profile, struct arena *scratch, uint64_t now_ns) {
    (void)now_ns;
    struct profile_steps *into = &profile->steps;
    into->warmup = settings.warmup;
    into->warming_up = LOAD(steps.ended) < settings.warmup;
    if (!has_steps()) {
        return true;
    }
    into->wall = arena_alloc(scratch, sizeof *into->wall);
    if (!into->wall) {
        return false;
    }
    into->source = STEPS_MARKED;
    into->data_known = LOAD(steps.data_known);
    into->data_ns = LOAD(steps.data_ns);
    into->samples = LOAD(steps.samples);
    histogram_merge(into->wall, &steps.wall, scratch);
    const counter *calls = LOAD(steps.marker_calls);
    bool iteration_after = calls && LOAD(*calls) > LOAD(steps.marker_seen);
    into->count = LOAD(into->wall->count) + LOAD(steps.iteration_before) + iteration_after;
    return true;
}

static void reset_after_fork(void) {
    pthread_mutex_init(&steps_lock, NULL);
    steps = (struct steps){0};
    this_thread.launched_site = NULL;
    arena_release(&memory);
}
AFTER_FORK(reset_after_fork);

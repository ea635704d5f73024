#include "calls/marked_steps.h"

#include "calls/outside_steps.h"
#include "calls/region.h"
#include "state/site.h"

/* The last region that a step began, or else its last kernel, and its calls so far. Marks at only
 * one end of a loop's body leave an iteration before the first or after the last. Seeing the
 * witness there too tells such an iteration from the program's set-up or clean-up. */
struct witness {
    /* A kernel has one site before the first mark and another after it, so these name it. */
    const void *region;
    const void *kernel;
    const counter *calls;
    uint64_t seen;
};

static struct arena memory = {.quota_bytes = MIB / 64};

/* Written under timers_lock. A snapshot reads the atomic fields. */
static struct steps {
    const void *tracker;
    counter ended; /* steps, recorded or not */
    bool marked;   /* by gputime_step */

    _Atomic bool data_known;
    _Atomic bool iteration_before;
    _Atomic uint32_t epoch;
    struct histogram wall;
    counter data_ns;
    counter samples;
    _Atomic(const counter *) witness_calls;
    counter witness_seen;

    /* The step under way. */
    bool is_open;
    struct moment start;
    uint64_t open_data_ns;
    uint64_t open_samples;
    struct witness witnesses[2];
} steps;

static void renew(uint32_t epoch) {
    if (LOAD(steps.epoch) != epoch) {
        histogram_clear(&steps.wall);
        STORE(steps.data_ns, 0);
        STORE(steps.samples, 0);
        STORE(steps.iteration_before, false);
        STORE(steps.witness_calls, NULL);
        STORE(steps.epoch, epoch);
    }
}

static void begin_step(struct moment now) {
    steps.is_open = true;
    steps.start = now;
    steps.open_data_ns = steps.open_samples = 0;
    outside_steps_may_end();
}

/* Returns whether the step was recorded. */
static bool end_step(struct moment *now) {
    uint64_t wall_ns;
    renew(now->epoch);
    bool recorded = steps.is_open && moments_span(steps.start, *now, &wall_ns);
    if (recorded) {
        counter_add_own(&steps.data_ns, steps.open_data_ns);
        counter_add_own(&steps.samples, steps.open_samples);
        histogram_add(&steps.wall, wall_ns, &memory);
    }
    counter_add_own(&steps.ended, steps.is_open);
    if (steps.is_open && LOAD(steps.ended) == settings.warmup) {
        control_reset(false);
        *now = moment_at(clock_now_ns());
        renew(now->epoch);
        return false;
    }
    return recorded;
}

static void find_witnesses(struct witness found[2]) {
    const struct thread_state *state = this_thread.state;
    const struct region_stats *stats = state ? state->last_begun : NULL;
    const struct site *site = this_thread.launched_site;
    if (stats && LOAD(stats->epoch) == LOAD(control.epoch)) {
        found[0] = (struct witness){stats, NULL, &stats->calls, LOAD(stats->calls)};
    }
    if (site) {
        found[1] = (struct witness){site->key.first, site->key.second, &site->tally.calls,
                                    LOAD(site->tally.calls)};
    }
}

static void hear_witnesses(bool recorded) {
    struct witness found[2] = {{0}};
    find_witnesses(found);
    for (size_t i = 0; recorded && i < LENGTH(found); i++) {
        struct witness before = steps.witnesses[i];
        bool same = found[i].region == before.region && found[i].kernel == before.kernel;
        if (found[i].seen > (found[i].calls == before.calls ? before.seen : 0)) {
            if (LOAD(steps.wall.count) == 1) {
                STORE(steps.iteration_before, same && before.seen > 0);
            }
            STORE(steps.witness_seen, found[i].seen);
            STORE(steps.witness_calls, found[i].calls);
            break;
        }
    }
    memcpy(steps.witnesses, found, sizeof found);
}

void step_mark(void) {
    region_claim_main_thread();
    pthread_mutex_lock(&timers_lock);
    struct moment now = moment_at(clock_now_ns());
    steps.is_open = steps.is_open && steps.marked;
    steps.marked = true;
    hear_witnesses(end_step(&now));
    begin_step(now);
    outside_steps_end();
    pthread_mutex_unlock(&timers_lock);
}

static bool is_followed(const void *tracker) {
    steps.tracker = steps.tracker ? steps.tracker : tracker;
    return steps.tracker == tracker;
}

void steps_follow(const void *tracker, struct moment now, bool ends) {
    if (!steps.marked && is_followed(tracker)) {
        region_claim_main_thread();
        steps.is_open = steps.is_open && ends;
        end_step(&now);
        begin_step(now);
    }
}

void steps_add_data(const void *tracker, uint64_t ns) {
    if (is_followed(tracker)) {
        STORE(steps.data_known, true);
        steps.open_data_ns += ns;
    }
}

void steps_add_samples(const void *tracker, uint64_t samples) {
    steps.open_samples += is_followed(tracker) ? samples : 0;
}

void steps_leave(const void *tracker) {
    if (steps.tracker == tracker) {
        steps.tracker = NULL;
        steps.is_open = steps.is_open && steps.marked;
        if (!steps.is_open) {
            outside_steps_begin();
        }
    }
}

void steps_enter(const void *tracker) {
    if (steps.tracker == tracker && steps.is_open) {
        outside_steps_end();
    }
}

static bool has_steps(void) {
    return LOAD(steps.epoch) == LOAD(control.epoch) && LOAD(steps.wall.count) > 0;
}

bool steps_have_clear_edges(void) {
    return has_steps() && !LOAD(steps.iteration_before);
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
    into->data_known = LOAD(steps.data_known);
    into->data_ns = LOAD(steps.data_ns);
    into->samples = LOAD(steps.samples);
    histogram_merge(into->wall, &steps.wall, scratch);
    const counter *calls = LOAD(steps.witness_calls);
    bool iteration_after = calls && LOAD(*calls) > LOAD(steps.witness_seen);
    into->count = LOAD(into->wall->count) + LOAD(steps.iteration_before) + iteration_after;
    return true;
}

void steps_reset_after_fork(void) {
    steps = (struct steps){0};
    this_thread.launched_site = NULL;
    outside_steps_reset_after_fork();
    arena_release(&memory);
}

#include "calls/outside_steps.h"

#include "base/hooks.h"

/* One of a region's running totals. */
struct split {
    counter at_edge; /* where the steps last stopped or started */
    counter outside; /* up to there */
};

struct region_splits {
    struct split calls;
    struct split wall_ns;
    struct split sync_ns;
};

static struct arena memory = {.quota_bytes = MIB};

/* By region id, in pages. The first `used` are of that epoch; the rest stand for zeros. */
static struct region_splits *pages[REGION_TABLE_LIMIT / REGION_PAGE];
static _Atomic uint32_t used;
static _Atomic uint32_t epoch;

static struct region_splits *splits_of(uint32_t id) {
    return &pages[id / REGION_PAGE][id % REGION_PAGE];
}

static uint32_t splits_used(void) {
    return LOAD(epoch) == LOAD(control.epoch) ? LOAD(used) : 0;
}

static uint64_t outside_part(const struct split *split, uint64_t total, bool is_outside) {
    uint64_t since = is_outside ? excess(total, LOAD(split->at_edge)) : 0;
    return lesser(LOAD(split->outside) + since, total);
}

static void cut(struct split *split, uint64_t total, bool was_outside, bool is_stale) {
    static const struct split zeros;
    uint64_t outside = outside_part(is_stale ? &zeros : split, total, was_outside);
    STORE(split->at_edge, total);
    STORE(split->outside, outside);
}

static struct region_part totals_of(const struct region *region) {
    struct region_part totals = {LOAD(region->spilled_calls), LOAD(region->spilled_ns),
                                 LOAD(region->sync_ns)};
    for (size_t i = 0; i < thread_state_count(); i++) {
        const struct thread_state *state = thread_state_at(i);
        const struct region_stats *stats = state ? region_stats_of(state, region->key.id) : NULL;
        if (stats) {
            region_stats_add(&totals, stats);
        }
    }
    return totals;
}

static void cut_regions(bool was_outside) {
    uint32_t present_epoch = LOAD(control.epoch);
    uint32_t fresh = splits_used();
    uint32_t ids = (uint32_t)lesser(LOAD(regions.ids_used), REGION_TABLE_LIMIT);
    for (uint32_t id = 0; id < ids; id++) {
        struct region_splits **page = &pages[id / REGION_PAGE];
        if (!*page && !(*page = arena_alloc(&memory, REGION_PAGE * sizeof **page))) {
            ids = id;
            break;
        }
        struct region_splits *own = splits_of(id);
        const struct region *region = table_at(&regions, id);
        struct region_part totals = region ? totals_of(region) : (struct region_part){0};
        cut(&own->calls, totals.calls, was_outside, id >= fresh);
        cut(&own->wall_ns, totals.wall_ns, was_outside, id >= fresh);
        cut(&own->sync_ns, totals.sync_ns, was_outside, id >= fresh);
    }
    STORE(used, ids);
    STORE(epoch, present_epoch);
}

void outside_steps_begin(void) {
    if (LOAD(control.in_steps)) {
        cut_regions(false);
        STORE(control.in_steps, false);
    }
}

void outside_steps_may_end(void) {
    if (!LOAD(control.in_steps)) {
        cut_regions(true);
    }
}

void outside_steps_end(void) {
    if (!LOAD(control.in_steps)) {
        STORE(control.in_steps, true);
    }
}

struct region_part outside_steps_of(const struct region *region, const struct profile_region *row) {
    static const struct region_splits zeros;
    const struct region_splits *own =
        region->key.id < splits_used() ? splits_of(region->key.id) : &zeros;
    bool is_outside = !LOAD(control.in_steps);
    return (struct region_part){
        outside_part(&own->calls, profile_region_calls(row), is_outside),
        outside_part(&own->wall_ns, profile_region_wall_ns(row), is_outside),
        outside_part(&own->sync_ns, row->sync_ns, is_outside)};
}

static void reset_after_fork(void) {
    STORE(used, 0);
    memset(pages, 0, sizeof pages);
    arena_release(&memory);
}
AFTER_FORK(reset_after_fork);

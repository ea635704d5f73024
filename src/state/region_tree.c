#include "state/region_tree.h"

#include "base/hooks.h"
#include "base/log.h"
#include "base/numbered.h"
#include "base/text.h"
#include "state/admission.h"

/* Names with numbers may use three quarters of the rows, and of their memory. Past the rows for all
 * names comes a reserve for those that are used again. The rest is for each parent's folded row. */
#define NUMBERED_REGION_LIMIT 6144
#define NAMED_REGION_BYTES (2 * MIB + MIB / 4)
#define RESERVED_REGIONS 1024

struct table regions = TABLE_OF(struct region, REGION_TABLE_LIMIT, 4 * MIB);
static struct arena stats_memory = {.quota_bytes = 3 * MIB};
static struct arena wall_memory = {.quota_bytes = 6 * MIB};
static struct admission latecomers;

static bool has_room(uint32_t rows) {
    return LOAD(regions.ids_used) < rows &&
           LOAD(regions.memory.used_bytes) < NAMED_REGION_BYTES * rows / REGION_LIMIT;
}

static struct region *add_if_welcome(struct key key, uint32_t rows) {
    bool welcome = has_room(rows) || admission_grants(&latecomers, &key, admission_family(key.text),
                                                      RESERVED_REGIONS);
    return welcome ? table_add(&regions, key) : NULL;
}

/* Apart, so that other calls need no room for the pattern on their stack. */
__attribute__((noinline)) static struct region *pattern_row(struct key key) {
    char pattern[REGION_NAME_LIMIT + 1];
    key.length = (uint32_t)name_pattern(pattern, key.text, key.length);
    key.text = pattern;
    struct region *region = table_find(&regions, key);
    region = region ? region : add_if_welcome(key, REGION_LIMIT);
    if (region) {
        count_note(NOTE_NUMBERED_REGIONS);
    }
    return region;
}

static struct region *folded_row(const struct region *parent) {
    static const char name[] = "(other regions)";
    if (parent && parent->key.second) {
        count_note(NOTE_FOLDED_REGIONS);
        return NULL;
    }
    struct region *region =
        table_find_or_add(&regions, (struct key){parent, name, name, sizeof name - 1, 0});
    count_note(region ? NOTE_FOLDED_REGIONS : NOTE_DROPPED_REGIONS);
    return region;
}

static struct region *add_region(struct key key, bool *exact) {
    size_t depth = 0;
    for (const struct region *above = key.first; above; above = above->key.first) {
        depth++;
    }
    if (depth >= REGION_DEPTH_LIMIT) {
        count_note(NOTE_DEEP_REGIONS);
        return NULL;
    }
    bool numbered = name_has_number(key.text, key.length);
    struct region *region = add_if_welcome(key, numbered ? NUMBERED_REGION_LIMIT : REGION_LIMIT);
    *exact = region;
    region = region || !numbered ? region : pattern_row(key);
    return region ? region : folded_row(key.first);
}

struct region *region_child(const struct region *parent, const char *name, bool *exact) {
    if (!name) {
        LOG_ONCE("gputime_begin was given NULL for a name; the region is called (null)");
        name = "(null)";
    }
    size_t length = strnlen(name, REGION_NAME_LIMIT + 1);
    bool cut = length > REGION_NAME_LIMIT;
    if (cut) {
        length = text_clip(name, REGION_NAME_LIMIT);
        count_note(NOTE_CUT_NAMES);
    }
    struct key key = {.first = parent, .text = name, .length = (uint32_t)length};
    struct region *region = table_find(&regions, key);
    *exact = region;
    region = region ? region : add_region(key, exact);
    *exact = *exact && !cut;
    return region;
}

static struct region_stats *find_stats(const struct thread_state *state, uint32_t id) {
    _Atomic(struct region_stats *) *page = LOAD(state->stats[id / REGION_PAGE]);
    return page ? LOAD(page[id % REGION_PAGE]) : NULL;
}

const struct region_stats *region_stats_of(const struct thread_state *state, uint32_t id) {
    const struct region_stats *stats = find_stats(state, id);
    return stats && LOAD(stats->epoch) == LOAD(control.epoch) ? stats : NULL;
}

static void add_recent_calls(struct histogram *into, const struct region_stats *stats,
                             uint64_t first, struct arena *memory) {
    uint64_t calls = LOAD(stats->calls);
    uint64_t sum_ns = 0;
    uint32_t least_ns = UINT32_MAX;
    uint32_t most_ns = 0;
    for (uint64_t call = first; call < calls; call++) {
        uint32_t ns = LOAD(*recent_call(stats, call));
        histogram_place(into, histogram_bucket(ns), 1, memory);
        sum_ns += ns;
        least_ns = ns < least_ns ? ns : least_ns;
        most_ns = ns > most_ns ? ns : most_ns;
    }
    if (first < calls) {
        STORE(into->min_ns, LOAD(into->count) ? lesser(LOAD(into->min_ns), least_ns) : least_ns);
        STORE(into->max_ns, greater(LOAD(into->max_ns), most_ns));
        counter_add_own(&into->sum_ns, sum_ns);
        counter_add_own(&into->count, calls - first);
    }
}

/* The owner may be moving calls to its histogram meanwhile, so the count that was merged says which
 * are left. */
void region_stats_merge(struct histogram *into, const struct region_stats *stats,
                        struct arena *memory) {
    uint64_t before = LOAD(into->count);
    histogram_merge(into, stats->wall, memory);
    add_recent_calls(into, stats, LOAD(into->count) - before, memory);
}

void region_stats_add(struct region_part *into, const struct region_stats *stats) {
    uint64_t call = LOAD(stats->wall->count);
    into->wall_ns += LOAD(stats->wall->sum_ns);
    for (uint64_t calls = LOAD(stats->calls); call < calls; call++) {
        into->wall_ns += LOAD(*recent_call(stats, call));
    }
    into->calls += call;
}

struct region_stats *region_stats_for(struct thread_state *state, struct region *region) {
    uint32_t id = region->key.id;
    struct region_stats *stats = find_stats(state, id);
    if (stats) {
        return stats;
    }
    _Atomic(struct region_stats *) *page = LOAD(state->stats[id / REGION_PAGE]);
    if (!page) {
        page = arena_alloc(&wall_memory, REGION_PAGE * sizeof *page);
        STORE(state->stats[id / REGION_PAGE], page);
    }
    struct histogram *wall = page ? arena_alloc(&wall_memory, sizeof *wall) : NULL;
    if (wall && (stats = arena_alloc(&stats_memory, sizeof *stats))) {
        stats->wall = wall;
        stats->phase = id;
        stats->region = region;
        stats->parent = region->key.first;
        stats->name = region->key.text;
        stats->name_bytes = region->key.length + 1;
        STORE(page[id % REGION_PAGE], stats);
    }
    return stats;
}

void region_count_slowly(struct region *region, struct region_stats *stats, uint64_t wall_ns) {
    if (stats) {
        if (LOAD(stats->epoch) != LOAD(control.epoch)) {
            histogram_clear(stats->wall);
            STORE(stats->calls, 0);
            STORE(stats->epoch, LOAD(control.epoch));
        }
        add_recent_calls(stats->wall, stats, LOAD(stats->wall->count), &wall_memory);
        histogram_add(stats->wall, wall_ns, &wall_memory);
        counter_add_own(&stats->calls, 1);
        return;
    }
    counter_raise(&region->spilled_max_ns, wall_ns);
    counter_raise(&region->spilled_min_inverted_ns, ~wall_ns);
    counter_add(&region->spilled_ns, wall_ns);
    counter_add(&region->spilled_calls, 1);
}

void regions_clear_counts(void) {
    for (uint32_t id = 0; id < LOAD(regions.ids_used); id++) {
        struct region *region = table_at(&regions, id);
        if (region) {
            STORE(region->syncs, 0);
            STORE(region->sync_ns, 0);
            STORE(region->borrowed_ns, 0);
            STORE(region->spilled_calls, 0);
            STORE(region->spilled_ns, 0);
            STORE(region->spilled_max_ns, 0);
            STORE(region->spilled_min_inverted_ns, 0);
            tally_clear_calls(&region->folded_shares);
        }
    }
}

void regions_clear_gpu_times(void) {
    for (uint32_t id = 0; id < LOAD(regions.ids_used); id++) {
        struct region *region = table_at(&regions, id);
        if (region) {
            STORE(region->idle_ns, 0);
            STORE(region->in_graph_calls, 0);
            STORE(region->in_graph_ns, 0);
            tally_clear_gpu_time(&region->folded_shares);
        }
    }
}

static void reset_after_fork(void) {
    table_release(&regions);
    admission_clear(&latecomers);
    arena_release(&stats_memory);
    arena_release(&wall_memory);
}
AFTER_FORK(reset_after_fork);

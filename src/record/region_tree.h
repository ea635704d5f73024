/* The tree of regions, which all threads share, and each thread's figures for them. */
#ifndef RECORD_REGION_TREE_H
#define RECORD_REGION_TREE_H

#include "base/table.h"
#include "record/control.h"
#include "record/thread.h"

#define REGION_LIMIT 8192
#define REGION_NAME_LIMIT 1024

struct region {
    struct key key; /* first: the parent, NULL at the top. second: not NULL for a folded row */
    counter syncs;  /* both with the children's on the same thread */
    counter sync_ns;
    counter borrowed_ns; /* wall time of calls whose parent was open on another thread */
    counter idle_ns;     /* the collector's; without the children's */
    struct tally folded_shares;
    /* Calls by threads that had no memory left for a histogram. */
    counter spilled_calls;
    counter spilled_ns;
    counter spilled_max_ns;
    counter spilled_min_inverted_ns;
};

struct region_stats {
    /* A copy of the key, and the region that this thread began next the last time: in a loop that
     * guess is right, and saves a look-up. */
    struct region *region;
    const struct region *parent;
    const char *name;
    struct region_stats *successor;
    const char *successor_name;
    const void *usual_group; /* of its histogram; only ever prefetched */
    const void *usual_bucket;
    _Atomic uint32_t epoch;
    struct histogram wall;
};

extern struct table regions;
extern struct arena region_stats_memory;

/* Finds or adds it; past the limits, the parent's folded row or NULL. `exact` tells whether the
 * region has the very name. */
struct region *region_child(const struct region *parent, const char *name, bool *exact);

/* The calling thread's own; NULL without memory. */
struct region_stats *region_stats_for(struct thread_state *state, struct region *region);

/* A thread's figures for a region, or NULL if it has none. Any thread. */
const struct histogram *region_wall_of(const struct thread_state *state, uint32_t id);

/* In a loop over thousands of regions nothing stays in the cache, so this fetches what the call's
 * end and the next begin will need. */
static inline void region_stats_prefetch(const struct region_stats *stats) {
    __builtin_prefetch(&stats->wall.max_ns);
    __builtin_prefetch(stats->usual_group);
    __builtin_prefetch(stats->usual_bucket);
    __builtin_prefetch(stats->successor);
    __builtin_prefetch(stats->successor_name);
}

void region_count_slowly(struct region *region, struct region_stats *stats, uint64_t wall_ns);

static inline void region_count(struct region *region, struct region_stats *stats,
                                uint64_t wall_ns) {
    if (LIKELY(stats && LOAD(stats->epoch) == LOAD(control.epoch))) {
        stats->usual_group = &stats->wall.groups[histogram_bucket(wall_ns) / HISTOGRAM_GROUP];
        stats->usual_bucket = histogram_add_many(&stats->wall, wall_ns, 1, &region_stats_memory);
    } else {
        region_count_slowly(region, stats, wall_ns);
    }
}

void regions_clear_counts(void);
void regions_clear_gpu_times(void); /* for the collector */
void region_tree_reset_after_fork(void);

#endif

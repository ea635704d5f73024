/* The tree of regions, which all threads share, and each thread's figures for them. */
#ifndef STATE_REGION_TREE_H
#define STATE_REGION_TREE_H

#include "base/table.h"
#include "state/control.h"
#include "state/thread.h"

#define REGION_LIMIT 8192
#define REGION_NAME_LIMIT 1024

struct region {
    struct key key; /* first: the parent, NULL at the top. second: not NULL for a folded row */
    counter syncs;  /* both with the children's on the same thread */
    counter sync_ns;
    counter borrowed_ns;    /* wall time of calls whose parent was open on another thread */
    counter idle_ns;        /* the collector's; without the children's */
    counter in_graph_calls; /* the same: runs of the kernels that were captured in it */
    counter in_graph_ns;
    struct tally folded_shares;
    /* Calls by threads that had no memory left for a histogram. */
    counter spilled_calls;
    counter spilled_ns;
    counter spilled_max_ns;
    counter spilled_min_inverted_ns;
};

#define RECENT_CALLS 32

/* In a loop over thousands of regions no histogram stays in the cache. So these lie close together,
 * and hold the latest calls until there are enough to be worth the misses. */
struct region_stats {
    /* A copy of the key, and the region that this thread began next the last time: in a loop that
     * guess is right, and saves a look-up. */
    struct region *region;
    const struct region *parent;
    const char *name;
    struct region_stats *successor;
    const char *given;   /* the address at which the program last had that name */
    uint32_t name_bytes; /* with its terminator */
    _Atomic uint32_t epoch;
    struct histogram *wall; /* the first wall->count calls */
    counter calls;
    uint32_t phase; /* so that a loop's regions don't all fill up in the same round */
    _Atomic uint32_t recent_ns[RECENT_CALLS];
};

extern struct table regions;

/* Finds or adds it; past the limits, a row that it shares with others, or NULL. `exact` tells
 * whether the region has the very name. */
struct region *region_child(const struct region *parent, const char *name, bool *exact);

/* The calling thread's own; NULL without memory. */
struct region_stats *region_stats_for(struct thread_state *state, struct region *region);

/* A thread's figures for a region, or NULL if it has none. Any thread. */
const struct region_stats *region_stats_of(const struct thread_state *state, uint32_t id);
void region_stats_merge(struct histogram *into, const struct region_stats *stats,
                        struct arena *memory);
/* The calls and their time alone, which is far cheaper. */
void region_stats_add(struct region_part *into, const struct region_stats *stats);

static inline _Atomic uint32_t *recent_call(const struct region_stats *stats, uint64_t index) {
    return (_Atomic uint32_t *)&stats->recent_ns[(index + stats->phase) % RECENT_CALLS];
}

/* What this call's end and the next two begins will need. */
static inline void region_stats_prefetch(const struct region_stats *stats) {
    const struct region_stats *next = stats->successor;
    __builtin_prefetch(recent_call(stats, LOAD(stats->calls)));
    if (next) {
        __builtin_prefetch(next->name);
        __builtin_prefetch(next->successor);
    }
}

void region_count_slowly(struct region *region, struct region_stats *stats, uint64_t wall_ns);

static inline void region_count(struct region *region, struct region_stats *stats,
                                uint64_t wall_ns) {
    if (LIKELY(stats && LOAD(stats->epoch) == LOAD(control.epoch) && wall_ns <= UINT32_MAX)) {
        uint64_t calls = LOAD(stats->calls);
        if (LIKELY(recent_call(stats, calls) != stats->recent_ns)) {
            STORE(*recent_call(stats, calls), (uint32_t)wall_ns);
            STORE(stats->calls, calls + 1);
            return;
        }
    }
    region_count_slowly(region, stats, wall_ns);
}

void regions_clear_counts(void);
void regions_clear_gpu_times(void); /* for the collector */

#endif

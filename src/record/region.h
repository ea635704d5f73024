/* The tree of regions, shared by all threads, and each thread's stack of open ones. */
#ifndef RECORD_REGION_H
#define RECORD_REGION_H

#include "base/table.h"
#include "record/thread.h"

#define REGION_LIMIT 8192
#define REGION_NAME_LIMIT 1024

struct region {
    struct key key; /* first: the parent, NULL at the top. second: not NULL for a folded row */
    counter syncs;  /* both with the children's on the same thread */
    counter sync_ns;
    struct tally folded_shares;
    /* Calls by threads that had no memory left for a histogram. */
    counter spilled_calls;
    counter spilled_ns;
    counter spilled_children_ns;
    counter spilled_max_ns;
    counter spilled_min_inverted_ns;
};

extern struct table regions;

void region_begin(const char *name);
void region_end(void);
void region_step(void);

/* The region that a launch from this thread belongs to, or NULL. `state` may be NULL. */
struct region *region_for_launch(struct thread_state *state);

/* A thread's figures for a region, or NULL if it has none. Any thread. */
const struct region_stats *region_stats_of(const struct thread_state *state, uint32_t id);

/* For a thread that ends. */
void regions_close_all(struct thread_state *state);
/* Warns of a region that the calling thread leaves open. */
void regions_warn_if_open(void);
void regions_reset_after_fork(void);

#endif

/* Which ranks are slower than those that do the same work, and where. For the command. */
#ifndef ANALYSIS_RANKS_STRAGGLER_H
#define ANALYSIS_RANKS_STRAGGLER_H

#include "analysis/ranks_groups.h"

enum straggler_scope {
    SCOPE_RANK,
    SCOPE_REGION,         /* since a hidden wait evens out the totals */
    SCOPE_SHARED_KERNELS, /* since no other rank has the same work */
};

struct straggler {
    const struct peer *peer;
    enum measure cause; /* MEASURE_LEAD if only its short waits show it */
    double late_ns;
    double own_ns; /* its figure for the cause, and the median */
    double median_ns;
    enum straggler_scope scope; /* what those are of */
    /* Where it loses most. Either may be NULL. */
    const struct profile_region *region;
    double region_excess_ns;
    const struct profile_kernel *kernel;
    double kernel_excess_ns;
};

struct stragglers {
    struct straggler *slow;
    size_t count;
};

/* Adds those of one group. In a pipeline, a rank's waits also depend on its place. */
void stragglers_find(struct stragglers *found, const struct group *group, bool pipeline,
                     struct pool *pool);

/* Adds a rank that is a group by itself, if it is slow in the kernels that it shares with others.
 */
void stragglers_find_alone(struct stragglers *found, struct peer *peer, const struct group *all,
                           struct pool *pool);

/* Sets the region and the kernel in which the peer exceeds the group's median most. */
void straggler_explain(struct straggler *straggler, const struct group *group);

#endif

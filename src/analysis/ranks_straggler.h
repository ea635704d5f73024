/* Which ranks are slower than those that do the same work, and where. For the command. */
#ifndef ANALYSIS_RANKS_STRAGGLER_H
#define ANALYSIS_RANKS_STRAGGLER_H

#include "analysis/ranks_groups.h"

struct straggler {
    const struct peer *peer;
    enum measure cause; /* MEASURE_LEAD if only its short waits show it */
    double late_ns;
    double own_ns; /* its figure for the cause, and the median */
    double median_ns;
    bool region_alone; /* those are of the region, since a hidden wait evens out the totals */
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

/* Sets the region and the kernel in which the peer exceeds the group's median most. */
void straggler_explain(struct straggler *straggler, const struct group *group);

/* Whether the ranks' waits for each other can be seen. */
bool group_sees_waits(const struct group *group);

#endif

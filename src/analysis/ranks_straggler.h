/* Which ranks hold the others up; docs/ranks.md has the rules. For the command. */
#ifndef ANALYSIS_RANKS_STRAGGLER_H
#define ANALYSIS_RANKS_STRAGGLER_H

#include "analysis/ranks.h"

#define STRAGGLER_MIN_PERCENT 5

/* Times are per step where ranks_have_steps. */
struct straggler {
    const struct profile_member *member;
    bool on_gpu; /* else on the CPU */
    uint64_t own_ns;
    uint64_t median_ns;
};

struct stragglers {
    struct straggler *slow; /* the slowest first */
    size_t count;
    size_t compared; /* ranks that had enough to go by */
    /* Where the slowest loses most. Either may be NULL. */
    const struct profile_region *region;
    uint64_t region_excess_ns;
    const struct profile_kernel *kernel;
    uint64_t kernel_excess_ns;
};

struct stragglers stragglers_of(const struct rank_set *set, struct pool *pool);

#endif

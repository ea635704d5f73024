/* Where the time of a step goes, or without steps, of the run. */
#ifndef ANALYSIS_BREAKDOWN_H
#define ANALYSIS_BREAKDOWN_H

#include "profile/profile.h"

bool steps_were_found(const struct profile_steps *steps);

/* One that most steps don't have, such as the set-up or a checkpoint, is no part of a step. */
bool region_recurs(const struct profile *profile, const struct profile_region *region);

/* The mean steady step, or else the mean process's run. The calls are summed over all threads. */
struct breakdown {
    bool per_step;
    uint64_t span_ns;
    uint64_t launch_ns;
    uint64_t wait_ns;
    uint64_t driver_ns; /* allocating and loading, which is known only for the whole run */
    uint64_t own_ns;    /* the rest of the span */
};

struct breakdown breakdown_of(const struct profile *profile);

/* That region's part of the span, with its children. */
uint64_t breakdown_region_ns(const struct profile *profile, const struct profile_region *region);

/* The number of steps if nearly all that was recorded happened in them, and else 0. Only then may
 * a figure of the whole run be divided by it. */
uint64_t steps_holding_all(const struct profile *profile);

#endif

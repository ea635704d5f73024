/* The total of each region's name that occurs under several parents. */
#ifndef ANALYSIS_REGION_TOTALS_H
#define ANALYSIS_REGION_TOTALS_H

#include "profile/profile.h"

/* A region within another of the same name is already in that one's figures, and is left out. */
struct region_total {
    const char *name;
    uint64_t places;
    uint64_t calls;
    uint64_t wall_ns;
    struct launches launches;
    uint64_t heaviest_ns; /* the weight of its heaviest place */
};

/* The heaviest first. Without memory there are none. */
struct region_total **region_totals(const struct profile *profile, struct arena *memory,
                                    size_t *count);

#endif

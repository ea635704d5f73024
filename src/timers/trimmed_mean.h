/* Durations kept for a trimmed mean: each one up to SPREAD_EXACT, then only a histogram's buckets.
 * Zeroed, it is empty. The caller does the locking. */
#ifndef TIMERS_TRIMMED_MEAN_H
#define TIMERS_TRIMMED_MEAN_H

#include "profile/histogram.h"

#define SPREAD_EXACT 1024

struct spread {
    uint64_t count;
    union {
        uint64_t values_ns[SPREAD_EXACT];
        uint32_t buckets[HISTOGRAM_BUCKETS];
    };
};

void spread_add(struct spread *spread, uint64_t ns);

/* Without the shortest and the longest tenth, each rounded down. 0 if it is empty. */
double spread_trimmed_mean_ns(struct spread *spread);

#endif

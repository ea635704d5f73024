/* Whether a device's memory in use grows steadily, and when it would then run out. */
#ifndef ANALYSIS_MEMORY_GROWTH_H
#define ANALYSIS_MEMORY_GROWTH_H

#include "profile/profile.h"

struct memory_growth {
    bool found;
    double bytes_per_ns;
    uint64_t left_ns; /* from the end of the profile until the memory is full */
};

struct memory_growth memory_growth_find(const struct profile *profile,
                                        const struct profile_sensors *sensors);

#endif

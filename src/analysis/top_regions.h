/* The regions that matter most, for views that have room for few. */
#ifndef ANALYSIS_TOP_REGIONS_H
#define ANALYSIS_TOP_REGIONS_H

#include "profile/profile.h"

/* Its wall or its GPU time: one that only enqueues long kernels matters as much as a slow one. */
uint64_t region_weight(const struct profile_region *region);

/* Fills `top` with at most `limit`, the heaviest first, and returns how many. */
size_t top_regions(const struct profile *profile, const struct profile_region **top, size_t limit);

#endif

/* The regions that matter most, for views that have room for few. */
#ifndef ANALYSIS_TOP_REGIONS_H
#define ANALYSIS_TOP_REGIONS_H

#include "profile/profile.h"

/* Fills `top` with at most `limit`, the most wall or GPU time first, and returns how many. */
size_t top_regions(const struct profile *profile, const struct profile_region **top, size_t limit);

#endif

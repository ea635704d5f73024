#include "analysis/top_regions.h"

/* A region that only launches takes little wall time, and still matters. */
static uint64_t weight(const struct profile_region *region) {
    uint64_t wall_ns = profile_region_wall_ns(region);
    return wall_ns > region->launches.gpu_ns ? wall_ns : region->launches.gpu_ns;
}

size_t top_regions(const struct profile *profile, const struct profile_region **top, size_t limit) {
    size_t count = 0;
    for (const struct profile_region *region = profile->root.first_child; region;
         region = profile_next_region(region)) {
        if (count == limit && weight(top[limit - 1]) >= weight(region)) {
            continue;
        }
        size_t at = count < limit ? count++ : limit - 1;
        for (; at > 0 && weight(top[at - 1]) < weight(region); at--) {
            top[at] = top[at - 1];
        }
        top[at] = region;
    }
    return count;
}

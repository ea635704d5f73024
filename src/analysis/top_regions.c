#include "analysis/top_regions.h"

uint64_t region_weight(const struct profile_region *region) {
    return greater(profile_region_wall_ns(region), region->launches.gpu_ns);
}

size_t top_regions(const struct profile *profile, const struct profile_region **top, size_t limit) {
    size_t count = 0;
    for (const struct profile_region *region = profile->root.first_child; region;
         region = profile_next_region(region)) {
        if (count == limit && region_weight(top[limit - 1]) >= region_weight(region)) {
            continue;
        }
        size_t at = count < limit ? count++ : limit - 1;
        for (; at > 0 && region_weight(top[at - 1]) < region_weight(region); at--) {
            top[at] = top[at - 1];
        }
        top[at] = region;
    }
    return count;
}

/* The orders that `gputime report --sort` offers. For the command. */
#ifndef ANALYSIS_ORDER_H
#define ANALYSIS_ORDER_H

#include "base/pool.h"
#include "profile/profile.h"

#define ORDER_WORDS "gpu, wall, self, launch, wait, calls, mean, p99"
enum {
    ORDER_GPU,
    ORDER_WALL
};

/* The heaviest comes first. */
struct order {
    uint64_t (*region_weight)(const struct profile_region *region);
    uint64_t (*kernel_weight)(const struct profile_kernel *kernel);
};

/* One for each of ORDER_WORDS. */
extern const struct order orders[];

/* New lists. Rows of equal weight keep the profile's order, as all do if `order` is NULL. */
struct profile_kernel **order_kernels(const struct profile *profile, const struct order *order,
                                      struct pool *pool);
struct profile_region **order_regions(const struct profile *profile, const struct order *order,
                                      struct pool *pool);

#endif

#include "analysis/order.h"

#include <stdlib.h>

static uint64_t p99_ns(const struct histogram *histogram) {
    uint64_t ns = 0;
    return histogram && histogram_percentile(histogram, 99, &ns) ? ns : 0;
}

static uint64_t mean(uint64_t sum, uint64_t count) {
    return count ? sum / count : 0;
}

#define WEIGHT(type, name, expression)                                \
    static uint64_t type##_##name(const struct profile_##type *row) { \
        return expression;                                            \
    }
WEIGHT(region, gpu, row->launches.gpu_ns)
WEIGHT(region, launch, row->launches.launch_ns)
WEIGHT(region, wait, row->sync_ns)
WEIGHT(region, mean, mean(profile_region_wall_ns(row), profile_region_calls(row)))
WEIGHT(region, p99, p99_ns(row->wall))
WEIGHT(kernel, gpu, row->launches.gpu_ns)
WEIGHT(kernel, launch, row->launches.launch_ns)
WEIGHT(kernel, calls, row->launches.calls)
WEIGHT(kernel, mean, mean(row->launches.gpu_ns, row->launches.timed + row->launches.estimated))
WEIGHT(kernel, p99, p99_ns(row->gpu))

const struct order orders[] = {{region_gpu, kernel_gpu},
                               {profile_region_wall_ns, kernel_gpu},
                               {profile_region_self_ns, kernel_gpu},
                               {region_launch, kernel_launch},
                               {region_wait, kernel_gpu},
                               {profile_region_calls, kernel_calls},
                               {region_mean, kernel_mean},
                               {region_p99, kernel_p99}};

struct weighed {
    void *row;
    uint64_t weight;
    size_t place;
};

static int compare(const void *left, const void *right) {
    const struct weighed *a = left;
    const struct weighed *b = right;
    return a->weight != b->weight ? (a->weight < b->weight ? 1 : -1)
                                  : (a->place > b->place ? 1 : -1);
}

static void *sorted_rows(struct weighed *weighed, size_t count, struct pool *pool) {
    qsort(weighed, count, sizeof *weighed, compare);
    void **rows = pool_alloc(pool, count, sizeof *rows);
    for (size_t i = 0; i < count; i++) {
        memcpy(&rows[i], &weighed[i].row, sizeof *rows);
    }
    return rows;
}

struct profile_kernel **order_kernels(const struct profile *profile, const struct order *order,
                                      struct pool *pool) {
    struct weighed *weighed = pool_alloc(pool, profile->kernel_count, sizeof *weighed);
    for (size_t i = 0; i < profile->kernel_count; i++) {
        struct profile_kernel *kernel = profile->kernels[i];
        weighed[i] = (struct weighed){kernel, order ? order->kernel_weight(kernel) : 0, i};
    }
    return sorted_rows(weighed, profile->kernel_count, pool);
}

struct profile_region **order_regions(const struct profile *profile, const struct order *order,
                                      struct pool *pool) {
    struct weighed *weighed = pool_alloc(pool, profile->region_count, sizeof *weighed);
    struct profile_region *region = profile->root.first_child;
    for (size_t i = 0; region; i++, region = profile_next_region(region)) {
        weighed[i] = (struct weighed){region, order ? order->region_weight(region) : 0, i};
    }
    return sorted_rows(weighed, profile->region_count, pool);
}

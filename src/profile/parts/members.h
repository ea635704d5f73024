/* What a merged profile keeps of each of its processes. */
#ifndef PROFILE_PARTS_MEMBERS_H
#define PROFILE_PARTS_MEMBERS_H

#include "profile/parts/process.h"
#include "profile/parts/steps.h"
#include "profile/parts/waits.h"

/* One process's part of a merged region, with the region's children. */
struct member_region {
    const struct profile_region *region;
    uint64_t wall_ns;
    uint64_t gpu_ns;
    uint64_t launch_ns;
    uint64_t sync_ns;
    uint64_t own_gpu_ns; /* without collectives */
    uint64_t own_cpu_ns; /* without waits */
};

struct member_kernel {
    const struct profile_kernel *kernel;
    uint64_t gpu_ns;
};

/* What a merged profile keeps of each of its processes. analysis/ranks.h reads it. */
struct profile_member {
    struct profile_process process;
    bool complete;
    const char *ended;
    uint64_t wall_ns;
    uint64_t steps;
    uint64_t span_ns; /* the time in steps; without steps, wall_ns */
    struct launches launches;
    uint64_t collective_calls;
    uint64_t collective_ns;
    uint64_t sync_ns;
    uint64_t own_cpu_ns;                      /* span_ns without waits */
    const struct profile_region *open_region; /* the deepest that had not ended, or the root */
    struct profile_hang hang;
    struct member_region *regions; /* those it entered, by index */
    size_t region_count;
    struct member_kernel *kernels; /* those it launched, by index */
    size_t kernel_count;
};

#endif

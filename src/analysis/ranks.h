/* The ranks of a merged profile, side by side. For the command. */
#ifndef ANALYSIS_RANKS_H
#define ANALYSIS_RANKS_H

#include "base/pool.h"
#include "profile/profile.h"

struct rank_set {
    /* By rank. Where several members have one, that with the most launches stands for it. */
    const struct profile_member **ranks;
    size_t count;
    bool ranked;
    uint64_t world_size; /* as stated, else the highest rank + 1; `count` without ranks */
};

struct rank_set ranks_of(const struct profile *profile, struct pool *pool);

/* Without ranks, only their collectives show that processes wait for each other. */
bool ranks_are_one_job(const struct rank_set *set);

/* Whether both ran steps on the GPU as the same rank, which no one job does. */
bool ranks_are_shared(const struct profile_member *a, const struct profile_member *b);

/* "rank 5", or "pid 123" for a process without one. */
struct rank_name {
    char text[32];
};
struct rank_name rank_name(const struct profile_member *member);

/* Zeros where the process never entered the region, or never launched the kernel. */
struct member_region member_region_of(const struct profile_member *member,
                                      const struct profile_region *region);
uint64_t member_kernel_ns(const struct profile_member *member, const struct profile_kernel *kernel);

/* NULL unless it is among the member's main kernels. */
const struct member_main_kernel *member_main_kernel(const struct profile_member *member,
                                                    const struct profile_kernel *kernel);
/* Exact for those. Of the others, it takes as much to lie outside the steps as in the whole job. */
uint64_t member_kernel_in_steps_ns(const struct profile_member *member,
                                   const struct profile_kernel *kernel);

struct rank_spread {
    uint64_t min_ns;
    uint64_t mean_ns;
    uint64_t max_ns;
    const struct profile_member *highest;
};

/* `offset` is that of a figure in struct member_region. With `per_step`, each rank's figure is
 * divided by its steps, and ranks without any are left out. */
struct rank_spread ranks_region_spread(const struct rank_set *set,
                                       const struct profile_region *region, size_t offset,
                                       bool per_step);
struct rank_spread ranks_kernel_spread(const struct rank_set *set,
                                       const struct profile_kernel *kernel, bool per_step);

/* Whether most ranks have steps. */
bool ranks_have_steps(const struct rank_set *set);

/* These two take any profile. The mean is over the processes that have steps. */
size_t processes_with_steps(const struct profile *profile);
uint64_t mean_process_steps(const struct profile *profile);

#endif

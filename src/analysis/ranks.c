#include "analysis/ranks.h"

#include "profile/fields.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static bool does_more(const struct profile_member *a, const struct profile_member *b) {
    return a->launches.calls != b->launches.calls ? a->launches.calls > b->launches.calls
                                                  : a->steps > b->steps;
}

struct rank_set ranks_of(const struct profile *profile, struct pool *pool) {
    struct rank_set set = {.ranks = pool_alloc(pool, profile->member_count, sizeof(void *)),
                           .ranked = profile->member_count > 0 && profile->members->process.ranked};
    for (size_t i = 0; i < profile->member_count; i++) {
        const struct profile_member *member = &profile->members[i];
        const struct profile_process *process = &member->process;
        const struct profile_member *previous = set.count > 0 ? set.ranks[set.count - 1] : NULL;
        if (process->ranked != set.ranked) {
            continue;
        }
        if (!set.ranked || !previous || previous->process.rank != process->rank) {
            set.ranks[set.count++] = member;
        } else if (does_more(member, previous)) {
            set.ranks[set.count - 1] = member;
        }
        uint64_t size =
            process->world_size > process->rank ? process->world_size : process->rank + 1;
        set.world_size = size > set.world_size ? size : set.world_size;
    }
    set.world_size = set.ranked ? set.world_size : set.count;
    return set;
}

bool ranks_are_one_job(const struct rank_set *set) {
    size_t communicating = 0;
    for (size_t i = 0; i < set->count; i++) {
        const struct profile_member *member = set->ranks[i];
        communicating += member->collective_calls > 0 || member->work.peers_ns > 0 ||
                         (member->process.worker && member->work.backward_ns > 0);
    }
    return set->ranked || set->count < 2 || 2 * communicating > set->count;
}

bool ranks_are_shared(const struct profile_member *a, const struct profile_member *b) {
    return a->process.ranked && b->process.ranked && a->process.rank == b->process.rank &&
           a->steps > 0 && b->steps > 0 && a->launches.calls > 0 && b->launches.calls > 0;
}

struct rank_name rank_name(const struct profile_member *member) {
    struct rank_name name;
    if (member->process.ranked) {
        snprintf(name.text, sizeof name.text, "rank %" PRIu64, member->process.rank);
    } else {
        snprintf(name.text, sizeof name.text, "pid %d", member->process.pid);
    }
    return name;
}

static int compare_region(const void *region, const void *part) {
    size_t a = ((const struct profile_region *)region)->index;
    size_t b = ((const struct member_region *)part)->region->index;
    return (a > b) - (a < b);
}

static int compare_kernel(const void *kernel, const void *part) {
    size_t a = ((const struct profile_kernel *)kernel)->index;
    size_t b = ((const struct member_kernel *)part)->kernel->index;
    return (a > b) - (a < b);
}

struct member_region member_region_of(const struct profile_member *member,
                                      const struct profile_region *region) {
    const struct member_region *part =
        bsearch(region, member->regions, member->region_count, sizeof *part, compare_region);
    return part ? *part : (struct member_region){.region = region};
}

uint64_t member_kernel_ns(const struct profile_member *member,
                          const struct profile_kernel *kernel) {
    const struct member_kernel *part =
        bsearch(kernel, member->kernels, member->kernel_count, sizeof *part, compare_kernel);
    return part ? part->gpu_ns : 0;
}

static int compare_main_kernel(const void *kernel, const void *part) {
    size_t a = ((const struct profile_kernel *)kernel)->index;
    size_t b = ((const struct member_main_kernel *)part)->work.kernel->index;
    return (a > b) - (a < b);
}

const struct member_main_kernel *member_main_kernel(const struct profile_member *member,
                                                    const struct profile_kernel *kernel) {
    return bsearch(kernel, member->main_kernels, member->main_kernel_count,
                   sizeof *member->main_kernels, compare_main_kernel);
}

uint64_t member_kernel_in_steps_ns(const struct profile_member *member,
                                   const struct profile_kernel *kernel) {
    const struct member_main_kernel *main = member_main_kernel(member, kernel);
    if (main) {
        return main->gpu_ns;
    }
    if (!kernel->collective && member->main_kernel_count > 0 &&
        member->main_kernel_count < MEMBER_MAIN_KERNELS) {
        return 0;
    }
    return (uint64_t)((unsigned __int128)member_kernel_ns(member, kernel) *
                      launches_in_steps(&kernel->launches).gpu_ns /
                      greater(1, kernel->launches.gpu_ns));
}

struct spread_sum {
    struct rank_spread spread;
    unsigned __int128 sum_ns;
    size_t count;
};

static void spread_add(struct spread_sum *sum, const struct profile_member *member, uint64_t ns,
                       bool per_step) {
    if (per_step && member->steps == 0) {
        return;
    }
    struct rank_spread *spread = &sum->spread;
    ns = per_step ? ns / member->steps : ns;
    spread->min_ns = sum->count == 0 || ns < spread->min_ns ? ns : spread->min_ns;
    if (sum->count == 0 || ns > spread->max_ns) {
        spread->max_ns = ns;
        spread->highest = member;
    }
    sum->sum_ns += ns;
    spread->mean_ns = (uint64_t)(sum->sum_ns / ++sum->count);
}

struct rank_spread ranks_region_spread(const struct rank_set *set,
                                       const struct profile_region *region, size_t offset,
                                       bool per_step) {
    struct spread_sum sum = {0};
    for (size_t i = 0; i < set->count; i++) {
        struct member_region part = member_region_of(set->ranks[i], region);
        spread_add(&sum, set->ranks[i], FIELD_AT(uint64_t, &part, offset), per_step);
    }
    return sum.spread;
}

struct rank_spread ranks_kernel_spread(const struct rank_set *set,
                                       const struct profile_kernel *kernel, bool per_step) {
    struct spread_sum sum = {0};
    for (size_t i = 0; i < set->count; i++) {
        spread_add(&sum, set->ranks[i],
                   (per_step ? member_kernel_in_steps_ns : member_kernel_ns)(set->ranks[i], kernel),
                   per_step);
    }
    return sum.spread;
}

bool ranks_have_steps(const struct rank_set *set) {
    size_t stepped = 0;
    for (size_t i = 0; i < set->count; i++) {
        stepped += set->ranks[i]->steps > 0;
    }
    return 2 * stepped > set->count;
}

size_t processes_with_steps(const struct profile *profile) {
    size_t count = profile->member_count == 0 && profile->steps.count > 0;
    for (size_t i = 0; i < profile->member_count; i++) {
        count += profile->members[i].steps > 0;
    }
    return count;
}

uint64_t mean_process_steps(const struct profile *profile) {
    uint64_t processes = greater(1, processes_with_steps(profile));
    return (profile->steps.count + processes / 2) / processes;
}

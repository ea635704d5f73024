#include "profile/member.h"

/* A rank that waits for the others on the CPU, in MPI or Gloo, makes no call that is seen. The
 * name of the region is the only sign. */
static bool is_named_like_a_collective(const char *name) {
    static const char *const parts[] = {"barrier",    "allreduce",      "all_reduce", "allgather",
                                        "all_gather", "reduce_scatter", "alltoall",   "all_to_all"};
    static const char *const starts[] = {"mpi_", "mpi:", "gloo:", "nccl"};
    for (size_t i = 0; i < LENGTH(parts); i++) {
        if (strcasestr(name, parts[i])) {
            return true;
        }
    }
    for (size_t i = 0; i < LENGTH(starts); i++) {
        if (strncasecmp(name, starts[i], strlen(starts[i])) == 0) {
            return true;
        }
    }
    return false;
}

/* What is not a region's own work, beyond its sync_ns. */
struct borrowed_time {
    uint64_t collective_ns;
    uint64_t wait_ns;
};

/* Returns the waits of the whole process that sync_ns lacks. */
static uint64_t take_regions(struct profile_member *member, const struct profile *profile,
                             struct pool *pool) {
    struct borrowed_time *borrowed = pool_alloc(pool, profile->region_count + 1, sizeof *borrowed);
    for (size_t i = 0; i < profile->wait_count; i++) {
        const struct profile_wait *wait = profile->waits[i];
        if ((wait->kind == WAIT_FREE || wait->kind == WAIT_POLL) && !wait->other_thread) {
            borrowed[wait->region->index].wait_ns += wait->wait_ns;
        }
    }
    member->regions = pool_alloc(pool, profile->region_count, sizeof *member->regions);
    for (const struct profile_region *region = profile->root.first_child; region;
         region = profile_next_region(region)) {
        member->regions[member->region_count++].region = region;
        if (region->open > 0 && region->parent == member->open_region) {
            member->open_region = region;
        }
    }
    /* Backwards, so that children come before their parents. */
    for (size_t i = member->region_count; i-- > 0;) {
        const struct profile_region *region = member->regions[i].region;
        struct borrowed_time *own = &borrowed[region->index];
        for (const struct profile_share *share = region->shares; share; share = share->next) {
            if (share->kernel && symbol_is_collective(share->kernel->symbol)) {
                own->collective_ns += share->launches.gpu_ns;
            }
        }
        uint64_t awake_ns = excess(profile_region_wall_ns(region), region->sync_ns);
        own->wait_ns = is_named_like_a_collective(region->name) ? awake_ns : own->wait_ns;
        member->regions[i] = (struct member_region){
            .region = region,
            .wall_ns = profile_region_wall_ns(region),
            .gpu_ns = region->launches.gpu_ns,
            .launch_ns = region->launches.launch_ns,
            .sync_ns = region->sync_ns,
            .own_gpu_ns = excess(region->launches.gpu_ns, own->collective_ns),
            .own_cpu_ns = excess(awake_ns, own->wait_ns)};
        borrowed[region->parent->index].collective_ns += own->collective_ns;
        borrowed[region->parent->index].wait_ns += own->wait_ns;
    }
    return borrowed[0].wait_ns;
}

/* The count may include an iteration before the first mark or after the last, which has no time. */
static uint64_t steps_span_ns(const struct profile_steps *steps) {
    unsigned __int128 ns =
        (unsigned __int128)LOAD(steps->wall->sum_ns) * steps->count / LOAD(steps->wall->count);
    return ns < INT64_MAX ? (uint64_t)ns : INT64_MAX;
}

struct profile_member member_of(const struct profile *profile, struct pool *pool) {
    const struct histogram *steps = profile->steps.wall;
    bool stepped = profile->steps.count > 0 && steps && LOAD(steps->count) > 0;
    struct profile_member member = {
        .process = profile->process,
        .complete = profile->complete,
        .ended = profile->ended,
        .wall_ns = profile->wall_ns,
        .steps = profile->steps.count,
        .span_ns = stepped ? steps_span_ns(&profile->steps) : profile->wall_ns,
        .launches = profile->launches,
        .sync_ns = profile->sync_ns,
        .open_region = &profile->root,
        .hang = profile->hang,
        .kernels = pool_alloc(pool, profile->kernel_count, sizeof *member.kernels),
        .kernel_count = profile->kernel_count};
    for (size_t i = 0; i < profile->kernel_count; i++) {
        const struct profile_kernel *kernel = profile->kernels[i];
        member.kernels[i] = (struct member_kernel){kernel, kernel->launches.gpu_ns};
        if (symbol_is_collective(kernel->symbol)) {
            member.collective_calls += kernel->launches.calls;
            member.collective_ns += kernel->launches.gpu_ns;
        }
    }
    uint64_t wait_ns = profile->sync_ns + take_regions(&member, profile, pool);
    member.own_cpu_ns = excess(member.span_ns, wait_ns);
    return member;
}

#include "profile/member.h"

#include "base/sort.h"

/* A rank that waits for the others on the CPU, in MPI or Gloo, makes no call that is seen. */
static bool is_named_like_a_collective(const char *name) {
    static const char *const starts[] = {"mpi_", "mpi:", "gloo", "nccl"};
    for (size_t i = 0; i < LENGTH(starts); i++) {
        if (strncasecmp(name, starts[i], strlen(starts[i])) == 0) {
            return true;
        }
    }
    return symbol_contains_any(name, "barrier, allreduce, all_reduce, allgather, all_gather, "
                                     "reduce_scatter, alltoall, all_to_all");
}

static bool is_named_like_a_loader(const char *name) {
    return symbol_contains_any(name, "loader, load_data, load_batch, next_batch, get_batch") ||
           strcasecmp(name, "load") == 0 || strcasecmp(name, "data") == 0;
}

static uint64_t scaled_to_fit(uint64_t ns, uint64_t part, uint64_t whole) {
    unsigned __int128 result = (unsigned __int128)ns * part / greater(1, whole);
    return result < INT64_MAX ? (uint64_t)result : INT64_MAX;
}

/* What a region and those inside it hold, within the steps. */
struct held_time {
    uint64_t shared_gpu_ns; /* in collectives, and in graphs that hold them */
    uint64_t polling_ns;    /* waits for the GPU that sync_ns lacks */
    uint64_t peers_ns;
    uint64_t loader_ns;
    uint64_t named_ns; /* own work in innermost regions */
};

static struct member_region take_region(const struct profile_region *region,
                                        struct held_time *held) {
    struct region_part part = profile_region_in_steps(region);
    uint64_t wall_ns = profile_region_wall_ns(region);
    uint64_t gpu_ns = launches_in_steps(&region->launches).gpu_ns;
    for (const struct profile_share *share = region->shares; share; share = share->next) {
        uint64_t share_ns = launches_in_steps(&share->launches).gpu_ns;
        held->shared_gpu_ns += share_ns - kernel_time_split(share->kernel, share_ns).compute_ns;
    }
    uint64_t awake_ns = excess(part.wall_ns, part.sync_ns + held->polling_ns);
    held->peers_ns = is_named_like_a_collective(region->name) ? awake_ns : held->peers_ns;
    uint64_t own_ns = excess(awake_ns, held->peers_ns);
    held->loader_ns = is_named_like_a_loader(region->name) ? own_ns : held->loader_ns;
    /* A region that also launches may be the whole step, so it names no CPU time. */
    held->named_ns = region->launches.calls == 0 ? own_ns : held->named_ns;
    uint64_t longest_ns = region->wall ? LOAD(region->wall->max_ns) : 0;
    return (struct member_region){.region = region,
                                  .wall_ns = wall_ns,
                                  .gpu_ns = region->launches.gpu_ns,
                                  .launch_ns = region->launches.launch_ns,
                                  .sync_ns = region->sync_ns,
                                  .own_gpu_ns = excess(gpu_ns, held->shared_gpu_ns),
                                  .own_cpu_ns = own_ns,
                                  .steps_wall_ns = part.wall_ns,
                                  .steps_gpu_ns = gpu_ns,
                                  .longest_ns =
                                      longest_ns > region->outside_steps.wall_ns ? longest_ns : 0};
}

/* Returns what the whole process holds. */
static struct held_time take_regions(struct profile_member *member, const struct profile *profile,
                                     struct pool *pool) {
    struct held_time *held = pool_alloc(pool, profile->region_count + 1, sizeof *held);
    for (size_t i = 0; i < profile->wait_count; i++) {
        const struct profile_wait *wait = profile->waits[i];
        if ((wait->kind == WAIT_FREE || wait->kind == WAIT_POLL) && !wait->other_thread) {
            held[wait->region->index].polling_ns += scaled_to_fit(
                wait->wait_ns, lesser(member->span_ns, profile->wall_ns), profile->wall_ns);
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
        struct held_time *own = &held[region->index];
        struct held_time *above = &held[region->parent->index];
        member->regions[i] = take_region(region, own);
        above->shared_gpu_ns += own->shared_gpu_ns;
        above->polling_ns += own->polling_ns;
        above->peers_ns += own->peers_ns;
        above->loader_ns += own->loader_ns;
        above->named_ns += own->named_ns;
    }
    return held[0];
}

static bool is_heavier(const void *left, const void *right) {
    const struct profile_kernel *a = left;
    const struct profile_kernel *b = right;
    uint64_t a_ns = launches_in_steps(&a->launches).gpu_ns;
    uint64_t b_ns = launches_in_steps(&b->launches).gpu_ns;
    return a_ns != b_ns ? a_ns > b_ns : a->index < b->index;
}

/* Returns their time within the steps. */
static struct time_split take_kernels(struct profile_member *member, const struct profile *profile,
                                      struct pool *pool) {
    const struct profile_kernel **own = pool_alloc(pool, profile->kernel_count, sizeof(void *));
    size_t own_count = 0;
    struct time_split sum = {0};
    member->kernels = pool_alloc(pool, profile->kernel_count, sizeof *member->kernels);
    member->kernel_count = profile->kernel_count;
    for (size_t i = 0; i < profile->kernel_count; i++) {
        const struct profile_kernel *kernel = profile->kernels[i];
        struct launches in_steps = launches_in_steps(&kernel->launches);
        struct time_split split = kernel_time_split(kernel, in_steps.gpu_ns);
        member->kernels[i] = (struct member_kernel){kernel, kernel->launches.gpu_ns};
        member->collective_calls +=
            kernel->collective || kernel->holds_collective ? kernel->launches.calls : 0;
        member->collective_ns += kernel_time_split(kernel, kernel->launches.gpu_ns).collective_ns;
        sum.compute_ns += split.compute_ns;
        sum.collective_ns += split.collective_ns;
        sum.mixed_ns += split.mixed_ns;
        if (!kernel->collective && in_steps.calls > 0) {
            own[own_count++] = kernel;
        }
    }
    sort_pointers(own, own_count, is_heavier);
    member->main_kernel_count = lesser(own_count, MEMBER_MAIN_KERNELS);
    member->main_kernels = pool_alloc(pool, own_count, sizeof *member->main_kernels);
    for (size_t i = 0; i < member->main_kernel_count; i++) {
        struct launches in_steps = launches_in_steps(&own[i]->launches);
        member->main_kernels[i] =
            (struct member_main_kernel){{own[i], COPY_KIND_COUNT}, in_steps.calls, in_steps.gpu_ns};
    }
    return sum;
}

static void take_history(struct profile_member *member, const struct profile_steps *steps,
                         struct pool *pool) {
    member->history_count = steps->history_count;
    member->history = pool_alloc(pool, steps->history_count, sizeof *member->history);
    for (size_t i = 0; i < steps->history_count; i++) {
        const struct step_bucket *bucket = &steps->history[i];
        member->history[i] = (struct member_bucket){
            .first_step = bucket->first_step,
            .steps = bucket->steps,
            .wall_ns = bucket->mean.wall_ns,
            .max_ns = bucket->max_ns,
            .compute_ns = excess(bucket->mean.kernel_ns, bucket->mean.collective_ns),
            .collective_ns = bucket->mean.collective_ns,
            .sample_ns = bucket->sample_collective_ns};
    }
}

static struct member_device busiest_device(const struct profile *profile) {
    const struct profile_device *device = NULL;
    for (size_t i = 0; i < profile->device_count; i++) {
        device = !device || profile->devices[i].busy_ns > device->busy_ns ? &profile->devices[i]
                                                                          : device;
    }
    if (!device) {
        return (struct member_device){.index = -1};
    }
    uint64_t clock_mhz = 0;
    uint64_t readings = 0;
    for (size_t i = 0; i < device->sensors.point_count; i++) {
        const struct sensor_point *point = &device->sensors.history[i];
        clock_mhz += point->clock_mhz * point->readings;
        readings += point->clock_mhz > 0 ? point->readings : 0;
    }
    return (struct member_device){device->index, device->uuid, device->bus_id,
                                  clock_mhz / greater(1, readings)};
}

/* A file without steady figures doesn't tell which waits fell outside the steps. Those were for
 * the work outside them, and had no more time than the steps left over. */
static uint64_t sync_in_steps_ns(const struct profile_member *member) {
    return excess(member->sync_ns, lesser(member->launches.outside_steps.gpu_ns,
                                          excess(member->wall_ns, member->span_ns)));
}

bool collectives_in_graphs(const struct profile *profile) {
    bool any = false;
    for (size_t i = 0; i < profile->kernel_count; i++) {
        any |= profile->kernels[i]->holds_collective;
    }
    return any;
}

static struct member_work work_of(const struct profile_member *member,
                                  const struct profile *profile, struct time_split gpu,
                                  struct held_time held) {
    const struct profile_steps *steps = &profile->steps;
    const struct profile_judged *judged = &profile->judged;
    bool steady = steps->steady_count > 0;
    struct member_work work = {.steps = steady ? steps->steady_count : steps->count,
                               .wall_ns = steady ? steps->steady.wall_ns : member->span_ns};
#define OF_STEPS(ns) scaled_to_fit(ns, greater(1, work.steps), steps->count)
#define OF_ACTIVITY(ns) scaled_to_fit(ns, work.wall_ns, judged->span_ns)
    work.compute_ns = OF_STEPS(gpu.compute_ns);
    work.collective_ns = OF_STEPS(gpu.collective_ns);
    work.mixed_ns = OF_STEPS(gpu.mixed_ns);
    if (steady && steps->gpu_known && !collectives_in_graphs(profile)) {
        work.compute_ns = excess(steps->steady.kernel_ns, steps->steady.collective_ns);
        work.collective_ns = steps->steady.collective_ns;
    }
    const uint64_t *activities_ns = judged->activities_ns;
    uint64_t known_ns = 0;
    for (enum activity activity = ACTIVITY_LOADER; activity <= ACTIVITY_LOGGING; activity++) {
        known_ns += activities_ns[activity];
    }
    work.peers_ns = greater(OF_STEPS(held.peers_ns), OF_ACTIVITY(activities_ns[ACTIVITY_PEERS]));
    work.loader_ns = greater(OF_STEPS(greater(held.loader_ns, steps->data_ns)),
                             OF_ACTIVITY(activities_ns[ACTIVITY_LOADER]));
    work.backward_ns = OF_ACTIVITY(activities_ns[ACTIVITY_BACKWARD]);
    work.cpu_ns = excess(work.wall_ns, (steady ? steps->steady.wait_ns : sync_in_steps_ns(member)) +
                                           OF_STEPS(held.polling_ns) + work.peers_ns);
    work.launch_ns = steady ? steps->steady.launch_ns
                            : OF_STEPS(scaled_to_fit(profile->launches.launch_ns,
                                                     launches_in_steps(&profile->launches).calls,
                                                     profile->launches.calls));
    /* Gaps under a millisecond are the framework's time between launches. */
    uint64_t named_ns = greater(greater(OF_STEPS(held.named_ns), work.loader_ns),
                                OF_ACTIVITY(known_ns + judged->short_gaps_ns));
    work.unnamed_ns = excess(work.cpu_ns, work.launch_ns + named_ns);
#undef OF_STEPS
#undef OF_ACTIVITY
    return work;
}

struct profile_member member_of(const struct profile *profile, struct pool *pool) {
    const struct profile_steps *steps = &profile->steps;
    uint64_t timed = steps->count > 0 && steps->wall ? LOAD(steps->wall->count) : 0;
    /* The count may include an iteration before the first mark or after the last, which has no
     * time. */
    struct profile_member member = {
        .process = profile->process,
        .complete = profile->complete,
        .ended = profile->ended,
        .wall_ns = profile->wall_ns,
        .steps = steps->count,
        .span_ns = timed ? scaled_to_fit(LOAD(steps->wall->sum_ns), steps->count, timed)
                         : profile->wall_ns,
        .samples = timed ? scaled_to_fit(steps->samples, steps->count, timed) : 0,
        .launches = profile->launches,
        .sync_ns = profile->sync_ns,
        .open_region = &profile->root,
        .hang = profile->hang,
        .device = busiest_device(profile),
        .findings = profile->finding_count > 0 ? profile->findings[0] : NULL,
        .finding_count = lesser(1, profile->finding_count)};
    for (size_t i = 0; i < profile->wait_count; i++) {
        const struct profile_wait *wait = profile->waits[i];
        member.unfinished_wait_ns =
            greater(member.unfinished_wait_ns, wait->unfinished ? wait->max_ns : 0);
    }
    struct time_split gpu = take_kernels(&member, profile, pool);
    struct held_time held = take_regions(&member, profile, pool);
    take_history(&member, steps, pool);
    member.work = work_of(&member, profile, gpu, held);
    member.own_cpu_ns = scaled_to_fit(member.work.cpu_ns, member.span_ns, member.work.wall_ns);
    return member;
}

void member_complete(struct profile_member *member) {
    if (member->work.wall_ns > 0) {
        return;
    }
    member->work = (struct member_work){
        .steps = member->steps,
        .wall_ns = member->span_ns,
        .compute_ns = excess(member->launches.gpu_ns, member->collective_ns),
        .collective_ns = member->collective_ns,
        .cpu_ns = member->own_cpu_ns,
        .launch_ns = member->launches.launch_ns,
        .peers_ns = excess(member->span_ns, member->own_cpu_ns + member->sync_ns)};
    for (size_t i = 0; i < member->region_count; i++) {
        member->regions[i].steps_wall_ns = member->regions[i].wall_ns;
        member->regions[i].steps_gpu_ns = member->regions[i].gpu_ns;
    }
}

#include "profile/workers.h"

#include "base/sort.h"

#define HELPER_RATIO 10

/* The workers of one parent that use a GPU. */
struct siblings {
    struct profile_member **members;
    size_t count;
};

bool launches_are_trifling(uint64_t launches, uint64_t others) {
    return (double)launches * HELPER_RATIO < (double)others;
}

static bool is_trifling(const struct profile_member *member, const struct profile_member *other) {
    return launches_are_trifling(member->launches.calls, other->launches.calls);
}

static void **place_of(struct lookup *lookup, struct pool *pool, const char *host, uint64_t pid) {
    return lookup_place(lookup, pool, (const void *)(uintptr_t)pid, NULL, host);
}

static struct profile_member *parent_of(const struct profile_member *member, struct lookup *by_pid,
                                        struct pool *pool) {
    const struct profile_process *process = &member->process;
    struct profile_member *parent =
        process->parent_pid ? *place_of(by_pid, pool, process->host, process->parent_pid) : NULL;
    return parent == member ? NULL : parent;
}

static bool started_before(const void *left, const void *right) {
    const struct profile_member *a = left;
    const struct profile_member *b = right;
    return a->device.index != b->device.index ? a->device.index < b->device.index
                                              : a->process.pid < b->process.pid;
}

/* torch.multiprocessing.spawn passes each worker its rank as an argument. Under Slurm they all
 * inherit the one task's rank, and the usual script numbers them task by task. */
static void number_spawned_ranks(struct profile *profile, struct lookup *by_pid,
                                 struct pool *pool) {
    struct lookup by_parent = {0};
    struct siblings **families = pool_alloc(pool, profile->member_count, sizeof(void *));
    size_t family_count = 0;
    for (size_t i = 0; i < profile->member_count; i++) {
        struct profile_member *member = &profile->members[i];
        const struct profile_process *process = &member->process;
        const struct profile_member *parent = parent_of(member, by_pid, pool);
        if (!process->ranked || !process->rank_inherited || member->launches.calls == 0 ||
            (parent && !is_trifling(parent, member))) {
            continue;
        }
        void **place = place_of(&by_parent, pool, process->host, process->parent_pid);
        if (!*place) {
            *place = families[family_count++] = pool_alloc(pool, 1, sizeof **families);
        }
        struct siblings *family = *place;
        family->members = pool_grow(pool, family->members, family->count, sizeof(void *));
        family->members[family->count++] = member;
    }
    size_t each = 0;
    for (size_t i = 0; i < family_count; i++) {
        each = greater(each, families[i]->count);
    }
    for (size_t i = 0; each > 1 && i < family_count; i++) {
        sort_pointers(families[i]->members, families[i]->count, started_before);
        for (size_t j = 0; j < families[i]->count; j++) {
            struct profile_member *member = families[i]->members[j];
            member->process.rank = member->process.rank * each + j;
            member->process.world_size *= each;
            member->process.rank_inherited = false;
        }
    }
}

/* The script that spawned the ranks counts as a worker of the lowest. Its regions are no one
 * rank's, so they are only in the sums. */
static void place_spawners(struct profile *profile, struct lookup *by_pid, struct pool *pool) {
    bool *placed = pool_alloc(pool, profile->member_count, sizeof *placed);
    for (size_t i = 0; i < profile->member_count; i++) {
        const struct profile_member *child = &profile->members[i];
        struct profile_member *parent = parent_of(child, by_pid, pool);
        if (parent && is_trifling(parent, child) && child->process.worker &&
            child->process.ranked &&
            (!placed[parent - profile->members] || child->process.rank < parent->process.rank)) {
            placed[parent - profile->members] = parent->process.ranked = true;
            parent->process.rank = child->process.rank;
            parent->region_count = 0;
        }
    }
}

static int standing(const struct profile_member *member) {
    return member->launches.calls > 0 ? 2 : member->steps > 0;
}

static bool does_more(const struct profile_member *a, const struct profile_member *b) {
    return a->launches.calls != b->launches.calls ? a->launches.calls > b->launches.calls
           : a->steps != b->steps                 ? a->steps > b->steps
                                                  : b->process.worker && !a->process.worker;
}

static bool only_helps(const struct profile_member *member, const struct profile_member *chief) {
    if (member->launches.calls > 0) {
        return (member->process.ranked ||
                chief->process.parent_pid == (uint64_t)member->process.pid) &&
               is_trifling(member, chief);
    }
    /* Without ranks, workers that do all the work are the ranks. */
    return standing(member) < standing(chief) ||
           (member->process.worker && (member->process.ranked || !chief->process.worker));
}

/* Of a rank, or of a host's processes that have none. */
static void **chief_of(const struct profile_member *member, struct lookup *chiefs,
                       struct pool *pool) {
    const struct profile_process *process = &member->process;
    return place_of(chiefs, pool, process->ranked ? NULL : process->host, process->rank);
}

static void add_regions(struct profile_member *rank, const struct profile_member *worker,
                        struct pool *pool) {
    for (size_t i = 0; i < worker->region_count; i++) {
        const struct member_region *more = &worker->regions[i];
        struct member_region *part = rank->regions;
        while (part < rank->regions + rank->region_count && part->region != more->region) {
            part++;
        }
        if (part == rank->regions + rank->region_count) {
            part = pool_alloc(pool, rank->region_count + 1, sizeof *part);
            rank->regions = memcpy(part, rank->regions, rank->region_count * sizeof *part);
            part += rank->region_count++;
            part->region = more->region;
        }
        part->wall_ns += more->wall_ns;
        part->gpu_ns += more->gpu_ns;
        part->launch_ns += more->launch_ns;
        part->sync_ns += more->sync_ns;
        part->own_cpu_ns += more->own_cpu_ns;
        part->workers_cpu_ns += more->own_cpu_ns;
        part->steps_wall_ns += more->steps_wall_ns;
        part->steps_gpu_ns += more->steps_gpu_ns;
    }
    rank->workers += 1 + worker->workers;
}

void workers_fold(struct builder *builder) {
    struct profile *profile = &builder->profile;
    struct profile_member *members = profile->members;
    struct pool pool = {0};
    struct lookup by_pid = {0};
    struct lookup chiefs = {0};
    for (size_t i = 0; i < profile->member_count; i++) {
        *place_of(&by_pid, &pool, members[i].process.host, (unsigned)members[i].process.pid) =
            &members[i];
    }
    number_spawned_ranks(profile, &by_pid, &pool);
    place_spawners(profile, &by_pid, &pool);
    for (size_t i = 0; i < profile->member_count; i++) {
        void **chief = chief_of(&members[i], &chiefs, &pool);
        *chief = !*chief || does_more(&members[i], *chief) ? &members[i] : *chief;
    }
    bool *folded = pool_alloc(&pool, profile->member_count, sizeof *folded);
    for (size_t i = 0; i < profile->member_count; i++) {
        const struct profile_member *chief = *chief_of(&members[i], &chiefs, &pool);
        folded[i] = chief != &members[i] && only_helps(&members[i], chief);
    }
    for (size_t i = 0; i < profile->member_count; i++) {
        struct profile_member *parent = parent_of(&members[i], &by_pid, &pool);
        if (folded[i]) {
            add_regions(parent && !folded[parent - members]
                            ? parent
                            : *chief_of(&members[i], &chiefs, &pool),
                        &members[i], &builder->pool);
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < profile->member_count; i++) {
        if (!folded[i]) {
            members[kept++] = members[i];
        }
    }
    profile->member_count = kept;
    pool_release(&pool);
}

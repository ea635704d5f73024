#include "analysis/ranks_straggler.h"

#include <math.h>

/* Three standard deviations, in median absolute deviations. */
#define RANK_DEVIATIONS 4.5
#define STEP_ERRORS 4
/* Below this, over the whole run, a difference is start-up jitter and costs nothing. */
#define MIN_EXCESS_NS 1e6
/* A wait shorter than this part of a step can't show who was late. */
#define SEEN_WAIT_PART 0.001

/* The middle of a group's values, and the least excess over it that counts. */
struct yardstick {
    double median_ns;
    double least_ns;
};

/* Of the values in the group's scratch. */
static struct yardstick yardstick_of(const struct group *group) {
    double median_ns = median_of(group->values, group->count);
    double noise_ns = RANK_DEVIATIONS * median_deviation(group->values, group->count, median_ns);
    return (struct yardstick){median_ns, fmax(fmax(noise_ns, RANKS_LEAST_PART * group->step_ns),
                                              MIN_EXCESS_NS * group->peers[0]->scale)};
}

static double own_in_region(const struct peer *peer, const struct profile_region *region,
                            bool gpu) {
    struct member_region part = member_region_of(peer->member, region);
    uint64_t cpu_ns = excess(part.own_cpu_ns, part.workers_cpu_ns + part.launch_ns);
    return (double)(gpu ? part.own_gpu_ns : cpu_ns) * peer->scale;
}

static struct yardstick region_yardstick(const struct group *group,
                                         const struct profile_region *region, bool gpu) {
    for (size_t i = 0; i < group->count; i++) {
        group->values[i] = own_in_region(group->peers[i], region, gpu);
    }
    return yardstick_of(group);
}

static double own_in_kernel(const struct peer *peer, const struct profile_kernel *kernel) {
    return (double)member_kernel_in_steps_ns(peer->member, kernel) * peer->scale;
}

static void find_kernel(struct straggler *straggler, const struct group *group) {
    const struct profile_member *member = straggler->peer->member;
    for (size_t i = 0; i < member->kernel_count; i++) {
        const struct profile_kernel *kernel = member->kernels[i].kernel;
        double own_ns = own_in_kernel(straggler->peer, kernel);
        if (own_ns <= straggler->kernel_excess_ns || kernel->collective) {
            continue;
        }
        for (size_t j = 0; j < group->count; j++) {
            group->values[j] = own_in_kernel(group->peers[j], kernel);
        }
        double excess_ns = own_ns - median_of(group->values, group->count);
        /* A graph that holds a collective takes every rank about as long. */
        if (excess_ns > fmax(straggler->kernel_excess_ns,
                             kernel->holds_collective ? straggler->late_ns / 2 : 0)) {
            straggler->kernel = kernel;
            straggler->kernel_excess_ns = excess_ns;
        }
    }
}

/* The deepest that holds more than half of the excess. Parents come before their children. */
static void find_region(struct straggler *straggler, const struct group *group) {
    const struct profile_member *member = straggler->peer->member;
    bool gpu = straggler->cause == MEASURE_GPU;
    for (size_t i = 0; i < member->region_count; i++) {
        const struct profile_region *region = member->regions[i].region;
        double own_ns = own_in_region(straggler->peer, region, gpu);
        if ((!straggler->region || region->parent == straggler->region) &&
            own_ns > straggler->late_ns / 2) {
            double excess_ns = own_ns - region_yardstick(group, region, gpu).median_ns;
            if (excess_ns > straggler->late_ns / 2) {
                straggler->region = region;
                straggler->region_excess_ns = excess_ns;
            }
        }
    }
}

void straggler_explain(struct straggler *straggler, const struct group *group) {
    find_region(straggler, group);
    if (straggler->cause == MEASURE_GPU) {
        find_kernel(straggler, group);
    }
}

static bool group_sees_waits(const struct group *group) {
    return -group_median(group, MEASURE_LEAD) > SEEN_WAIT_PART * group->step_ns;
}

struct search {
    const struct group *group;
    struct yardstick yardsticks[MEASURE_COUNT];
    bool sees_waits;
    bool pipeline;
};

static double excess_of(const struct search *search, const struct peer *peer,
                        enum measure measure) {
    return peer->values_ns[measure] - search->yardsticks[measure].median_ns;
}

static bool stands_out(const struct search *search, const struct peer *peer, enum measure measure) {
    double excess_ns = excess_of(search, peer, measure);
    return excess_ns >= search->yardsticks[measure].least_ns &&
           excess_ns > STEP_ERRORS * peer->errors_ns[measure];
}

static struct straggler slow_by(const struct search *search, const struct peer *peer,
                                enum measure cause) {
    return (struct straggler){.peer = peer,
                              .cause = cause,
                              .late_ns = excess_of(search, peer, cause),
                              .own_ns = peer->values_ns[cause],
                              .median_ns = search->yardsticks[cause].median_ns};
}

/* CPU work that hides behind the rank's own kernels holds nobody up. */
static bool starves_its_gpu(const struct peer *peer, double excess_ns) {
    return peer->wall_ns - peer->values_ns[MEASURE_GPU] >= excess_ns / 2;
}

/* A slow GPU always counts, even if the job waits longer for a heavier stage. Slow CPU work counts
 * if the rank arrives last. Where no waits are seen, it counts if it leaves the rank's GPU idle. */
static struct straggler judge_peer(const struct search *search, const struct peer *peer,
                                   enum measure cpu_measure) {
    double lead_ns = excess_of(search, peer, MEASURE_LEAD);
    bool arrives_last = search->sees_waits && stands_out(search, peer, MEASURE_LEAD);
    double gpu_ns = excess_of(search, peer, MEASURE_GPU);
    if (stands_out(search, peer, MEASURE_GPU) && (!arrives_last || gpu_ns >= lead_ns / 2)) {
        return slow_by(search, peer, MEASURE_GPU);
    }
    if (arrives_last) {
        static const enum measure causes[] = {MEASURE_GPU, MEASURE_LOADER, MEASURE_CPU};
        for (size_t i = 0; i < LENGTH(causes); i++) {
            if (excess_of(search, peer, causes[i]) >= lead_ns / 2) {
                return slow_by(search, peer, causes[i]);
            }
        }
        return search->pipeline ? (struct straggler){0} : slow_by(search, peer, MEASURE_LEAD);
    }
    bool on_gpu = peer->member->work.collective_ns + peer->member->work.mixed_ns > 0;
    bool unseen = cpu_measure == MEASURE_LOADER ? !on_gpu : !search->sees_waits;
    return unseen && peer->stalls.count == 0 && stands_out(search, peer, cpu_measure) &&
                   starves_its_gpu(peer, excess_of(search, peer, cpu_measure))
               ? slow_by(search, peer, cpu_measure)
               : (struct straggler){0};
}

static void add_straggler(struct stragglers *found, struct straggler straggler, struct pool *pool) {
    if (straggler.peer) {
        found->slow = pool_grow(pool, found->slow, found->count, sizeof *found->slow);
        found->slow[found->count++] = straggler;
    }
}

/* A wait in Gloo or MPI that is not recognised counts as CPU work, so all ranks' totals are equal.
 * But one rank spends that time in its slow region while the others spend it in the wait's. With
 * three ranks or more, the odd one out is the slow one. */
static void find_by_region(struct stragglers *found, const struct search *search,
                           struct pool *pool) {
    const struct group *group = search->group;
    struct lookup yardsticks = {0};
    for (size_t i = 0; i < group->count; i++) {
        const struct peer *peer = group->peers[i];
        struct straggler worst = {0};
        for (size_t j = 0; j < peer->member->region_count; j++) {
            const struct profile_region *region = peer->member->regions[j].region;
            double own_ns = own_in_region(peer, region, false);
            if (own_ns < RANKS_LEAST_PART * group->step_ns) {
                continue;
            }
            void **place = lookup_place(&yardsticks, pool, region, NULL, NULL);
            if (!*place) {
                *place = pool_alloc(pool, 1, sizeof(struct yardstick));
                *(struct yardstick *)*place = region_yardstick(group, region, false);
            }
            const struct yardstick *yardstick = *place;
            double excess_ns = own_ns - yardstick->median_ns;
            /* The one rank with a fast loader or GPU is the one that waits. */
            double ahead_ns =
                -excess_of(search, peer, MEASURE_LOADER) - excess_of(search, peer, MEASURE_GPU);
            if (excess_ns >= fmax(yardstick->least_ns, worst.late_ns) && ahead_ns < excess_ns / 2 &&
                starves_its_gpu(peer, excess_ns)) {
                worst = (struct straggler){.peer = peer,
                                           .cause = MEASURE_CPU,
                                           .late_ns = excess_ns,
                                           .own_ns = own_ns,
                                           .median_ns = yardstick->median_ns,
                                           .scope = SCOPE_REGION,
                                           .region = region,
                                           .region_excess_ns = excess_ns};
            }
        }
        add_straggler(found, worst, pool);
    }
}

void stragglers_find(struct stragglers *found, const struct group *group, bool pipeline,
                     struct pool *pool) {
    struct search search = {group, .sees_waits = group_sees_waits(group), .pipeline = pipeline};
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        for (size_t i = 0; i < group->count; i++) {
            group->values[i] = group->peers[i]->values_ns[measure];
        }
        search.yardsticks[measure] = yardstick_of(group);
    }
    /* Stop at the first sign that names a rank: the others' unseen waits for it look like CPU work.
     */
    size_t before = found->count;
    for (enum measure measure = MEASURE_LOADER; measure <= MEASURE_CPU && found->count == before;
         measure++) {
        for (size_t i = 0; i < group->count; i++) {
            add_straggler(found, judge_peer(&search, group->peers[i], measure), pool);
        }
    }
    if (found->count == before && !search.sees_waits && group->count > 2) {
        find_by_region(found, &search, pool);
    }
}

/* A stage may have no rank with the same work, yet run the same layers as others. Two of those must
 * agree on how long the layers take, since one alone could just have smaller ones. */
void stragglers_find_alone(struct stragglers *found, struct peer *peer, const struct group *all,
                           struct pool *pool) {
    struct shared_work least = {0};
    double most_ratio = 0;
    size_t witnesses = 0;
    for (size_t i = 0; i < all->count; i++) {
        struct shared_work shared = shared_work_of(peer, all->peers[i]);
        if (all->peers[i] == peer || shared.other_ns == 0 ||
            shared.own_ns < peer->values_ns[MEASURE_GPU] / 2) {
            continue;
        }
        double ratio = shared.own_ns / shared.other_ns;
        least = witnesses++ == 0 || ratio < least.own_ns / least.other_ns ? shared : least;
        most_ratio = fmax(most_ratio, ratio);
    }
    double late_ns = least.own_ns - least.other_ns;
    if (witnesses >= 2 && late_ns >= RANKS_LEAST_PART * all->step_ns &&
        late_ns > STEP_ERRORS * peer->errors_ns[MEASURE_GPU] &&
        most_ratio - 1 < 2 * late_ns / least.other_ns) {
        add_straggler(found,
                      (struct straggler){.peer = peer,
                                         .cause = MEASURE_GPU,
                                         .late_ns = late_ns,
                                         .own_ns = least.own_ns,
                                         .median_ns = least.other_ns,
                                         .scope = SCOPE_SHARED_KERNELS},
                      pool);
        peer->values_ns[MEASURE_GPU] -= late_ns; /* or its stage would seem heavier by that */
    }
}

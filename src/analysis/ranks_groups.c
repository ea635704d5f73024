#include "analysis/ranks_groups.h"

#include <math.h>
#include <stdlib.h>

/* Beyond this, a rank joins the nearest group, so that the time to compare them stays linear. */
#define MAX_GROUPS 128
/* Where counts are no multiples of the steps, as when shapes vary or the run was cut short. */
#define CALLS_TOLERANCE 0.03
#define MEDIAN_TO_STANDARD_DEVIATION 1.48
#define MOST_CPU_ERROR_PART 0.05
#define OTHER_STEP_RATIO 1.8
#define SAME_RUN_RATIO 1.4

static int compare_values(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

double quantile_of(double *values, size_t count, double part) {
    qsort(values, count, sizeof *values, compare_values);
    return count > 0 ? values[(size_t)((double)(count - 1) * part)] : 0;
}

double median_of(double *values, size_t count) {
    return quantile_of(values, count, 0.5);
}

double median_deviation(double *values, size_t count, double median) {
    for (size_t i = 0; i < count; i++) {
        values[i] = fabs(values[i] - median);
    }
    return median_of(values, count);
}

double group_median(const struct group *group, enum measure measure) {
    for (size_t i = 0; i < group->count; i++) {
        group->values[i] = group->peers[i]->values_ns[measure];
    }
    return median_of(group->values, group->count);
}

uint64_t whole_ns(double ns) {
    return ns > 0 ? ns < 0x1p63 ? (uint64_t)(ns + 0.5) : INT64_MAX : 0;
}

static void measure_peer(struct peer *peer, bool gpu_waits) {
    const struct member_work *work = &peer->member->work;
    /* A graph that holds a collective is shortest on the rank that launches it last. */
    double waits_ns = (double)work->collective_ns + (double)work->mixed_ns + (double)work->peers_ns;
    double backward_ns = gpu_waits ? 0 : (double)work->backward_ns;
    double per_step =
        peer->scale * (work->steps > 0 ? (double)peer->member->steps / (double)work->steps : 1);
    peer->wall_ns = (double)work->wall_ns * per_step;
    peer->values_ns[MEASURE_GPU] = (double)work->compute_ns * per_step;
    /* The margin is two standard errors. */
    peer->errors_ns[MEASURE_GPU] = (double)peer->member->launches.margin_ns / 2 * peer->scale;
    peer->values_ns[MEASURE_LEAD] = -(waits_ns + backward_ns) * per_step;
    peer->values_ns[MEASURE_LOADER] = (double)work->loader_ns * per_step;
    /* A full queue makes a fast rank wait in its launch calls. */
    peer->values_ns[MEASURE_CPU] =
        ((double)excess(work->cpu_ns, work->launch_ns) - backward_ns) * per_step;
}

/* What happens on the CPU is not known step by step, so its error is taken from the steps' lengths.
 * A slow rank makes those vary too, and a large difference must count however much they do. */
static void set_cpu_errors(struct peer *peer, bool gpu_waits, struct pool *pool) {
    const struct profile_member *member = peer->member;
    size_t count = member->history_count;
    double *values = pool_alloc(pool, count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        values[i] = (double)member->history[i].wall_ns;
    }
    double median_ns = median_of(values, count);
    double deviation_ns = MEDIAN_TO_STANDARD_DEVIATION * median_deviation(values, count, median_ns);
    double error_ns =
        fmin(deviation_ns * sqrt(2 / fmax(1, (double)count)), MOST_CPU_ERROR_PART * peer->wall_ns);
    peer->errors_ns[MEASURE_LOADER] = peer->errors_ns[MEASURE_CPU] = error_ns;
    peer->errors_ns[MEASURE_LEAD] = gpu_waits ? 0 : error_ns;
}

static void add_peer(struct group *group, struct peer *peer, struct pool *pool) {
    group->peers = pool_grow(pool, group->peers, group->count, sizeof(void *));
    group->peers[group->count++] = peer;
}

static void finish_group(struct group *group, struct pool *pool) {
    group->values = pool_alloc(pool, group->count, sizeof *group->values);
    for (size_t i = 0; i < group->count; i++) {
        group->values[i] = group->peers[i]->wall_ns;
    }
    group->step_ns = median_of(group->values, group->count);
}

static double run_ns_of(const struct peer *peer) {
    return (double)peer->member->work.wall_ns;
}

static double launches_of(const struct peer *peer) {
    return (double)launches_in_steps(&peer->member->launches).calls;
}

static double median_by(const struct group *group, double (*value)(const struct peer *)) {
    for (size_t i = 0; i < group->count; i++) {
        group->values[i] = value(group->peers[i]);
    }
    return median_of(group->values, group->count);
}

static bool is_near(double a, double b) {
    return fmax(a, b) < SAME_RUN_RATIO * fmin(a, b);
}

/* One rank's step may be a batch, and another's a micro-batch. A rank that launched as much as the
 * others, in as much time, is taken to have done as many of their steps. */
static void recut_steps(const struct group *all, bool gpu_waits) {
    double run_ns = median_by(all, run_ns_of);
    double launches = median_by(all, launches_of);
    for (size_t i = 0; i < all->count; i++) {
        struct peer *peer = all->peers[i];
        double ratio = all->step_ns / fmax(1, peer->wall_ns);
        peer->recut = fmax(ratio, 1 / ratio) >= OTHER_STEP_RATIO &&
                      is_near(run_ns_of(peer), run_ns) && is_near(launches_of(peer), launches);
        if (peer->recut) {
            peer->scale *= ratio;
            measure_peer(peer, gpu_waits);
        }
    }
}

static struct group comparable_ranks(const struct rank_set *set, struct pool *pool) {
    bool stepped = ranks_have_steps(set);
    bool gpu_waits = false;
    size_t complete = 0;
    for (size_t i = 0; i < set->count; i++) {
        complete += set->ranks[i]->complete;
        gpu_waits |= set->ranks[i]->work.collective_ns + set->ranks[i]->work.mixed_ns > 0;
    }
    /* Without steps, a run that is cut short has done an unknown part of the work. */
    bool only_complete = !stepped && 2 * complete > set->count;
    struct group all = {0};
    for (size_t i = 0; i < set->count; i++) {
        const struct profile_member *member = set->ranks[i];
        if ((member->steps > 0) == stepped && (member->complete || !only_complete)) {
            struct peer *peer = pool_alloc(pool, 1, sizeof *peer);
            *peer = (struct peer){.member = member, .scale = 1 / fmax(1, (double)member->steps)};
            measure_peer(peer, gpu_waits);
            set_cpu_errors(peer, gpu_waits, pool);
            add_peer(&all, peer, pool);
        }
    }
    finish_group(&all, pool);
    /* Ranks that still run were last seen at different times. */
    for (size_t i = 0; !stepped && !only_complete && i < all.count; i++) {
        all.peers[i]->scale = all.step_ns / fmax(1, all.peers[i]->wall_ns);
        measure_peer(all.peers[i], gpu_waits);
    }
    if (stepped) {
        recut_steps(&all, gpu_waits);
    }
    return all;
}

static bool equally_often(const struct peer *a, uint64_t a_calls, const struct peer *b,
                          uint64_t b_calls) {
    uint64_t a_steps = a->member->steps;
    uint64_t b_steps = b->member->steps;
    if (!a->recut && !b->recut && a_steps > 0 && b_steps > 0 && a_calls % a_steps == 0 &&
        b_calls % b_steps == 0) {
        return a_calls / a_steps == b_calls / b_steps;
    }
    double a_rate = (double)a_calls * a->scale;
    double b_rate = (double)b_calls * b->scale;
    double partial_step = a_steps > 0 ? 1 / (double)lesser(a_steps, greater(1, b_steps)) : 0;
    return fabs(a_rate - b_rate) <= fmax(a_rate, b_rate) * (CALLS_TOLERANCE + partial_step);
}

/* A rank's time in the kernels that another launches as often, and in the others. */
struct likeness {
    double like_ns;
    double unlike_ns;
};

static struct likeness likeness_of(const struct peer *peer, const struct peer *other) {
    struct likeness sum = {0};
    for (size_t i = 0; i < peer->member->main_kernel_count; i++) {
        const struct member_main_kernel *own = &peer->member->main_kernels[i];
        const struct member_main_kernel *theirs =
            member_main_kernel(other->member, own->work.kernel);
        double ns = (double)own->gpu_ns * peer->scale;
        if (theirs && equally_often(peer, own->calls, other, theirs->calls)) {
            sum.like_ns += own->work.kernel->holds_collective ? 0 : ns;
        } else if (theirs || member_kernel_in_steps_ns(other->member, own->work.kernel) == 0) {
            sum.unlike_ns += ns;
        }
    }
    return sum;
}

struct shared_work shared_work_of(const struct peer *peer, const struct peer *other) {
    return (struct shared_work){likeness_of(peer, other).like_ns, likeness_of(other, peer).like_ns};
}

/* How much more work one is given than the other. Only the sum counts, since an autotuner picks
 * other kernels for the same work on each rank. The kernels that they share tell their speeds. */
static double work_apart_ns(const struct peer *a, const struct peer *b) {
    struct likeness ours = likeness_of(a, b);
    struct likeness theirs = likeness_of(b, a);
    double apart_ns = fabs(ours.unlike_ns - theirs.unlike_ns);
    return theirs.like_ns > theirs.unlike_ns / 4
               ? fmin(apart_ns,
                      fabs(ours.unlike_ns - theirs.unlike_ns * ours.like_ns / theirs.like_ns))
               : apart_ns;
}

struct groups groups_of(const struct rank_set *set, struct pool *pool) {
    struct groups groups = {.all = comparable_ranks(set, pool),
                            .each = pool_alloc(pool, MAX_GROUPS, sizeof *groups.each)};
    /* Half of what counts, so that no two ranks of a group differ by that for their work alone. */
    double near_ns = groups.all.step_ns * RANKS_LEAST_PART / 2;
    for (size_t i = 0; i < groups.all.count; i++) {
        struct peer *peer = groups.all.peers[i];
        size_t nearest = 0;
        double nearest_ns = INFINITY;
        for (size_t j = 0; j < groups.count && nearest_ns > 0; j++) {
            double apart_ns = work_apart_ns(peer, groups.each[j].peers[0]);
            nearest = apart_ns < nearest_ns ? j : nearest;
            nearest_ns = fmin(apart_ns, nearest_ns);
        }
        nearest = nearest_ns > near_ns && groups.count < MAX_GROUPS ? groups.count++ : nearest;
        peer->group = nearest + 1;
        add_peer(&groups.each[nearest], peer, pool);
    }
    for (size_t i = 0; i < groups.count; i++) {
        finish_group(&groups.each[i], pool);
    }
    return groups;
}

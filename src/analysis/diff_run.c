#include "analysis/diff_run.h"

#include "analysis/diff_noise.h"
#include "analysis/ranks.h"
#include <math.h>

/* How far off the histogram's buckets may put a variance. */
#define BUCKET_ERROR 0.05

struct measurer {
    const struct run *run;
    bool in_steps;
    struct amounts amounts;
    double variance_per_ns; /* for a region that doesn't list its kernels */
};

static struct launches part_of(const struct measurer *measurer, const struct launches *launches) {
    return measurer->in_steps ? launches_in_steps(launches) : *launches;
}

/* Launches that were not timed are taken to be like those that were. */
static struct amount gpu_amount(const struct measurer *measurer, const struct launches *all) {
    struct launches launches = part_of(measurer, all);
    double covered = (double)launches.timed + (double)launches.estimated;
    double calls = (double)launches.calls;
    double error_ns = (double)launches.margin_ns / 1.96;
    return (struct amount){.present = true,
                           .known = profile_gpu_known(measurer->run->profile, &launches),
                           .ns = (double)launches.gpu_ns *
                                 (covered > 0 ? fmax(1, calls / covered) : 0),
                           .variance = error_ns * error_ns,
                           .calls = calls,
                           .launches = calls};
}

struct amount amount_of_wall(const struct histogram *wall, double processes) {
    double calls = wall ? (double)LOAD(wall->count) : 0;
    /* Ranks move in lockstep, so their calls are not independent. */
    return (struct amount){.present = true,
                           .known = true,
                           .ns = wall ? (double)LOAD(wall->sum_ns) : 0,
                           .variance = noise_variance(wall) * calls * processes,
                           .calls = calls};
}

void amount_add(struct amount *sum, struct amount more, double scale) {
    sum->ns += more.ns * scale;
    sum->variance += more.variance * scale * scale;
    sum->launches += more.launches * scale;
}

/* A region around the whole loop ends outside the steps, and yet holds them. */
static struct amount wall_amount(const struct measurer *measurer,
                                 const struct profile_region *region, double launches) {
    struct amount amount = amount_of_wall(region->wall, measurer->run->processes);
    struct region_part part = profile_region_in_steps(region);
    if (measurer->in_steps && (part.calls > 0 || launches == 0)) {
        amount.variance *= (double)part.calls / fmax(1, amount.calls);
        amount.calls = (double)part.calls;
        amount.ns = (double)part.wall_ns;
    }
    return amount;
}

static void measure_region(const struct measurer *measurer, const struct profile_region *region) {
    const struct amounts *amounts = &measurer->amounts;
    struct amount *amount = &amounts->region_gpu[region->index];
    *amount = gpu_amount(measurer, &region->launches);
    amounts->region_wall[region->index] = wall_amount(measurer, region, amount->launches);
    amount->calls = amounts->region_wall[region->index].calls;
    bool listed = false;
    for (const struct profile_region *inner = region; inner;) {
        for (const struct profile_share *share = inner->shares; share; share = share->next) {
            const struct amount *kernel =
                share->kernel ? &amounts->kernels[share->kernel->index] : NULL;
            struct amount own = gpu_amount(measurer, &share->launches);
            listed = true;
            if (kernel && symbol_is_collective(share->kernel->symbol)) {
                amount->ns = fmax(0, amount->ns - own.ns);
            } else if (kernel && kernel->calls > 0) {
                amount->variance += kernel->variance * own.calls / kernel->calls;
            }
        }
        /* The walk leaves the region at the first row whose parent comes before it. */
        inner = profile_next_region(inner);
        inner = inner && inner->parent->index >= region->index ? inner : NULL;
    }
    amount->variance += listed ? 0 : measurer->variance_per_ns * amount->ns;
}

/* The histogram has the calls outside the steps too. That those are of another size is no noise. */
static double call_variance(const struct measurer *measurer, const struct profile_kernel *kernel,
                            struct amount inside) {
    const struct launches_part *outside = &kernel->launches.outside_steps;
    double variance = noise_variance(kernel->gpu);
    if (!measurer->in_steps || outside->known == 0 || inside.calls == 0) {
        return variance;
    }
    double apart_ns = (double)outside->gpu_ns / (double)outside->known - inside.ns / inside.calls;
    double share = inside.calls / (double)kernel->launches.calls;
    double between = share * (1 - share) * apart_ns * apart_ns * (1 - BUCKET_ERROR);
    return fmin(variance, fmax(0, variance - between) / share);
}

static struct amounts measure(const struct run *run, bool in_steps, struct pool *pool) {
    const struct profile *profile = run->profile;
    struct measurer measurer = {
        .run = run,
        .in_steps = in_steps,
        .amounts = {pool_alloc(pool, profile->kernel_count, sizeof(struct amount)),
                    pool_alloc(pool, profile->region_count + 1, sizeof(struct amount)),
                    pool_alloc(pool, profile->region_count + 1, sizeof(struct amount))}};
    struct amount all = {0};
    for (size_t i = 0; i < profile->kernel_count; i++) {
        const struct profile_kernel *kernel = profile->kernels[i];
        struct amount *amount = &measurer.amounts.kernels[i];
        double timed = (double)part_of(&measurer, &kernel->launches).timed;
        *amount = gpu_amount(&measurer, &kernel->launches);
        double each = call_variance(&measurer, kernel, *amount);
        amount->variance =
            fmax(amount->variance, each * amount->calls * amount->calls / fmax(1, timed));
        amount_add(&all, *amount, 1);
    }
    measurer.variance_per_ns = all.variance / fmax(1, all.ns);
    for (const struct profile_region *region = profile->root.first_child; region;
         region = profile_next_region(region)) {
        measure_region(&measurer, region);
    }
    return measurer.amounts;
}

struct run diff_measure(const struct profile *profile, struct pool *pool) {
    size_t stepping = processes_with_steps(profile);
    struct run run = {
        .profile = profile,
        .processes = fmax(1, (double)(stepping > 0 ? stepping : ranks_of(profile, pool).count)),
        .steps = (double)profile->steps.count};
    run.whole = measure(&run, false, pool);
    run.in_steps = measure(&run, true, pool);
    return run;
}

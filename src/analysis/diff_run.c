#include "analysis/diff_run.h"

#include "analysis/diff_noise.h"
#include "analysis/focus.h"
#include "analysis/ranks.h"
#include "profile/member.h"
#include <math.h>

/* CUDA's events resolve about half a microsecond. */
#define RESOLUTION_NS 500
#define ERRORS_IN_MARGIN 1.96

struct measurer {
    const struct run *run;
    bool in_steps;
    double divisor;
    /* A step's spread is shared out among the kernels by how much their own calls vary. This is
     * the part of that variation which lies between the steps, and not within each. */
    double between_steps;
    double least_spread; /* as a part of the time, where the calls don't tell */
};

void amount_add(struct amount *sum, struct amount more) {
    if (more.present) {
        sum->known = more.known && (sum->known || !sum->present);
        sum->present = true;
        sum->ns += more.ns;
        sum->calls += more.calls;
        sum->launches += more.launches;
        sum->deviation_ns += more.deviation_ns;
        sum->error_ns = hypot(sum->error_ns, more.error_ns);
    }
}

/* The standard deviation of a kernel's calls, as a part of their mean. */
static double variation_of(const struct profile_kernel *kernel) {
    const struct histogram *gpu = kernel ? kernel->gpu : NULL;
    return gpu && LOAD(gpu->sum_ns) > 0
               ? noise_deviation_ns(gpu) * (double)LOAD(gpu->count) / (double)LOAD(gpu->sum_ns)
               : 0;
}

/* Launches that were not timed are taken to be like those that were. `kernel` may be NULL. */
static struct amount gpu_amount(const struct measurer *measurer, const struct launches *all,
                                const struct profile_kernel *kernel) {
    struct launches launches = measurer->in_steps ? launches_in_steps(all) : *all;
    double covered = (double)launches.timed + (double)launches.estimated;
    double calls = (double)launches.calls;
    double ns =
        (double)launches.gpu_ns * (covered > 0 ? fmax(1, calls / covered) : 0) / measurer->divisor;
    double spread = fmax(measurer->least_spread, measurer->between_steps * variation_of(kernel));
    return (struct amount){.present = true,
                           .known = profile_gpu_known(measurer->run->profile, &launches),
                           .ns = ns,
                           .calls = calls / measurer->divisor,
                           .launches = calls / measurer->divisor,
                           .deviation_ns = ns * spread,
                           .error_ns =
                               (double)launches.margin_ns / ERRORS_IN_MARGIN / measurer->divisor};
}

/* A collective's time is mostly the wait for other ranks; the step time judges that. */
static struct amount own_amount(const struct measurer *measurer, const struct launches *launches,
                                const struct profile_kernel *kernel) {
    struct amount amount = gpu_amount(measurer, launches, kernel);
    double part = 1 - (double)kernel_time_split(kernel, launches->gpu_ns).collective_ns /
                          (double)greater(1, launches->gpu_ns);
    amount.ns *= part;
    amount.deviation_ns *= part;
    amount.error_ns *= part;
    amount.known = true;
    return amount;
}

/* A region around the whole loop ends outside the steps, and yet holds them. */
static struct amount wall_amount(const struct measurer *measurer,
                                 const struct profile_region *region, double launches) {
    struct region_part part = profile_region_in_steps(region);
    if (!measurer->in_steps || (part.calls == 0 && launches > 0)) {
        part.calls = profile_region_calls(region);
        part.wall_ns = profile_region_wall_ns(region);
    }
    double calls = (double)part.calls / measurer->divisor;
    double deviation_ns = calls < 1
                              ? sqrt(calls) * (double)part.wall_ns / fmax(1, (double)part.calls)
                              : calls * noise_deviation_ns(region->wall);
    return (struct amount){.present = true,
                           .known = true,
                           .ns = (double)part.wall_ns / measurer->divisor,
                           .calls = calls,
                           .deviation_ns = fmin(deviation_ns, measurer->run->wall.deviation_ns)};
}

static void measure_region(const struct measurer *measurer, const struct profile_region *region,
                           const struct amounts *amounts) {
    struct amount *gpu = &amounts->region_gpu[region->index];
    *gpu = gpu_amount(measurer, &region->launches, NULL);
    amounts->region_wall[region->index] = wall_amount(measurer, region, gpu->launches);
    gpu->calls = amounts->region_wall[region->index].calls;
    struct amount listed = {0};
    for (const struct profile_region *inner = region; inner;) {
        for (const struct profile_share *share = inner->shares; share; share = share->next) {
            struct amount own = own_amount(measurer, &share->launches, share->kernel);
            gpu->ns -= gpu_amount(measurer, &share->launches, share->kernel).ns - own.ns;
            amount_add(&listed, own);
        }
        /* The walk leaves the region at the first row whose parent comes before it. */
        inner = profile_next_region(inner);
        inner = inner && inner->parent->index >= region->index ? inner : NULL;
    }
    const struct amount *all = &measurer->run->gpu;
    gpu->ns = gpu->ns < 1 ? 0 : gpu->ns;
    gpu->deviation_ns =
        listed.present ? listed.deviation_ns : all->deviation_ns * gpu->ns / fmax(1, all->ns);
}

static struct amounts measure_rows(const struct measurer *measurer, const char *name,
                                   struct pool *pool) {
    const struct profile *profile = measurer->run->profile;
    struct amounts amounts = {pool_alloc(pool, profile->kernel_count, sizeof(struct amount)),
                              pool_alloc(pool, profile->region_count + 1, sizeof(struct amount)),
                              pool_alloc(pool, profile->region_count + 1, sizeof(struct amount))};
    for (size_t i = 0; !name && i < profile->kernel_count; i++) {
        const struct profile_kernel *kernel = profile->kernels[i];
        amounts.kernels[i] = gpu_amount(measurer, &kernel->launches, kernel);
    }
    for (const struct profile_region *region = profile->root.first_child; region;
         region = profile_next_region(region)) {
        if (!region_is_within(region, name)) {
            continue;
        }
        measure_region(measurer, region, &amounts);
        for (const struct profile_share *share = region->shares; name && share;
             share = share->next) {
            if (share->kernel && share->launches.calls > 0) {
                amount_add(&amounts.kernels[share->kernel->index],
                           gpu_amount(measurer, &share->launches, share->kernel));
            }
        }
    }
    return amounts;
}

/* Its spread is the most that the kernels' own calls allow. */
static struct amount sum_of_kernels(struct measurer measurer) {
    const struct profile *profile = measurer.run->profile;
    struct amount sum = {.present = true, .known = true};
    measurer.between_steps = measurer.in_steps;
    for (size_t i = 0; i < profile->kernel_count; i++) {
        amount_add(&sum,
                   own_amount(&measurer, &profile->kernels[i]->launches, profile->kernels[i]));
    }
    sum.known = profile->kernel_count > 0 && profile_gpu_known(profile, &profile->launches);
    return sum;
}

static struct amount steady_amount(const struct profile_steps *steps, uint64_t sum_ns,
                                   uint64_t deviation_ns) {
    return (struct amount){.present = true,
                           .known = true,
                           .ns = (double)sum_ns / (double)steps->steady_count,
                           .deviation_ns = (double)deviation_ns};
}

static void measure_steady_steps(struct run *run) {
    const struct profile_steps *steps = &run->profile->steps;
    const struct step_figures *sum = &steps->steady;
    const struct step_figures *deviation = &steps->deviation;
    run->steps = fmax(1, (double)steps->steady_count / run->processes);
    run->wall = steady_amount(steps, sum->wall_ns, deviation->wall_ns);
    if (steps->gpu_known) {
        if (!collectives_in_graphs(run->profile)) {
            run->gpu.ns = steady_amount(steps, excess(sum->kernel_ns, sum->collective_ns), 0).ns;
        }
        run->gpu.deviation_ns = (double)deviation->kernel_ns + (double)deviation->collective_ns;
        run->copies = steady_amount(steps, sum->copy_ns, deviation->copy_ns);
        run->idle = steady_amount(steps, sum->idle_ns, deviation->idle_ns);
    }
}

/* For a file that has marked steps, but doesn't tell the steady ones apart. */
static void measure_all_steps(struct run *run) {
    const struct profile_steps *steps = &run->profile->steps;
    double timed = steps->wall ? (double)LOAD(steps->wall->count) : 0;
    run->steps = fmax(1, (double)steps->count / run->processes);
    if (timed > 0) {
        run->wall = (struct amount){.present = true,
                                    .known = true,
                                    .ns = (double)LOAD(steps->wall->sum_ns) / timed,
                                    .deviation_ns = noise_deviation_ns(steps->wall)};
        /* GPU time can only vary more than the step by as much as the GPU has time to spare. */
        run->gpu.deviation_ns =
            fmin(run->gpu.deviation_ns, run->wall.deviation_ns + fabs(run->wall.ns - run->gpu.ns));
    }
}

void diff_measure_rest(struct run *run, double steps) {
    const struct profile *profile = run->profile;
    struct measurer measurer = {.run = run, .divisor = steps * run->processes};
    struct copies all = {0};
    uint64_t idle_ns = 0;
    for (size_t kind = 0; kind < COPY_KIND_COUNT; kind++) {
        copies_add(&all, &profile->copies[kind][0]);
        copies_add(&all, &profile->copies[kind][1]);
    }
    for (size_t i = 0; i < profile->device_count; i++) {
        idle_ns += profile->devices[i].idle_ns;
    }
    run->copies = gpu_amount(&measurer, &all.work, NULL);
    run->copies.deviation_ns = run->copies.ns * run->wall.deviation_ns / fmax(1, run->wall.ns);
    run->idle = (struct amount){.present = true,
                                .known = profile_idle_known(profile),
                                .ns = (double)idle_ns / measurer.divisor,
                                .deviation_ns = run->wall.deviation_ns};
}

/* The outermost regions of that name hold the others' time. */
static void keep_region_alone(struct run *run, const char *name) {
    run->wall = run->gpu = run->copies = run->idle = (struct amount){0};
    for (const struct profile_region *region = run->profile->root.first_child; region;
         region = profile_next_region(region)) {
        if (region_is_within(region, name) && !region_is_within(region->parent, name)) {
            amount_add(&run->gpu, run->rows.region_gpu[region->index]);
        }
    }
    run->gpu.known &= run->gpu.ns > 0;
}

struct run diff_measure(const struct profile *profile, bool per_step, const char *region,
                        struct pool *pool) {
    size_t processes = per_step ? processes_with_steps(profile) : profile->member_count;
    struct run run = {.profile = profile, .processes = fmax(1, (double)processes), .steps = 1};
    struct measurer whole = {.run = &run, .divisor = run.processes};
    run.rows = run.whole = measure_rows(&whole, region, pool);
    if (per_step) {
        struct measurer stepwise = {
            .run = &run, .in_steps = true, .divisor = (double)profile->steps.count};
        run.gpu = sum_of_kernels(stepwise);
        double bound_ns = run.gpu.deviation_ns;
        (profile->steps.steady_count > 0 ? measure_steady_steps : measure_all_steps)(&run);
        /* An estimated launch has its kernel's mean length, whatever the step's. */
        if (profile->launches.estimated > 0 && run.wall.ns > 0) {
            double like_step_ns = run.gpu.ns * run.wall.deviation_ns / run.wall.ns;
            run.gpu.deviation_ns = fmax(run.gpu.deviation_ns, fmin(bound_ns, like_step_ns));
        }
        stepwise.between_steps = fmin(1, run.gpu.deviation_ns / fmax(1, bound_ns));
        stepwise.least_spread = fmax(0, run.gpu.deviation_ns - bound_ns) / fmax(1, run.gpu.ns);
        run.rows = measure_rows(&stepwise, region, pool);
    } else {
        run.gpu = sum_of_kernels(whole);
        run.wall = (struct amount){
            .present = true, .known = true, .ns = (double)profile->wall_ns / run.processes};
        diff_measure_rest(&run, 1);
    }
    if (region) {
        keep_region_alone(&run, region);
    }
    return run;
}

struct change *diff_add(struct diff *diff, enum change_kind kind, const struct run runs[2],
                        const struct amount amounts[2], struct pool *pool) {
    struct amount old = amounts[0];
    struct amount new = amounts[1];
    double chance_ns = noise_limit_ns((struct spread){old.deviation_ns, runs[0].steps},
                                      (struct spread){new.deviation_ns, runs[1].steps},
                                      hypot(old.error_ns, new.error_ns));
    double resolution_ns = RESOLUTION_NS * fmin(old.launches, new.launches);
    diff->changes = pool_grow(pool, diff->changes, diff->count, sizeof *diff->changes);
    struct change *change = &diff->changes[diff->count++];
    *change = (struct change){.kind = kind,
                              .old = {old.present, old.known, old.ns, old.calls},
                              .new = {new.present, new.known, new.ns, new.calls},
                              .noise = fabs(new.ns - old.ns) <= fmax(chance_ns, resolution_ns)};
    return change;
}

#include "analysis/diff_run.h"

#include "analysis/diff_noise.h"
#include "analysis/focus.h"
#include "analysis/ranks.h"
#include "profile/fields.h"
#include "profile/member.h"
#include <math.h>

/* CUDA's events resolve about half a microsecond. */
#define RESOLUTION_NS 500
#define ERRORS_IN_MARGIN 1.96

struct measurer {
    const struct run *run;
    bool in_steps;
    double divisor;
    double spread; /* the deviation of a step's GPU time, as a part of that time */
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

/* Launches that were not timed are taken to be like those that were. So they hide their spread
 * between the steps, and are taken to vary as the whole step does. So are all of them where the
 * file doesn't give `deviation_ns`. */
static struct amount gpu_amount(const struct measurer *measurer, const struct launches *all,
                                uint64_t deviation_ns) {
    struct launches launches = measurer->in_steps ? launches_in_steps(all) : *all;
    double covered = (double)launches.timed + (double)launches.estimated;
    double calls = (double)launches.calls;
    double ns =
        (double)launches.gpu_ns * (covered > 0 ? fmax(1, calls / covered) : 0) / measurer->divisor;
    double hidden_part =
        deviation_ns > 0 ? (double)all->estimated / fmax(1, (double)all->calls) : 1;
    return (struct amount){.present = true,
                           .known = profile_gpu_known(measurer->run->profile, &launches),
                           .ns = ns,
                           .calls = calls / measurer->divisor,
                           .launches = calls / measurer->divisor,
                           .deviation_ns = fmax(measurer->in_steps ? (double)deviation_ns : 0,
                                                hidden_part * ns * measurer->spread),
                           .error_ns =
                               (double)launches.margin_ns / ERRORS_IN_MARGIN / measurer->divisor};
}

/* A collective's time is mostly the wait for other ranks; the step time judges that. */
static double collective_part(const struct profile_kernel *kernel) {
    uint64_t gpu_ns = kernel ? kernel->launches.gpu_ns : 0;
    return (double)kernel_time_split(kernel, gpu_ns).collective_ns / (double)greater(1, gpu_ns);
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

/* The walk leaves a region at the first row whose parent comes before it. */
static const struct profile_region *next_within(const struct profile_region *inner,
                                                const struct profile_region *region) {
    inner = profile_next_region(inner);
    return inner && inner->parent->index >= region->index ? inner : NULL;
}

static void measure_region(const struct measurer *measurer, const struct profile_region *region,
                           const struct amounts *amounts) {
    uint64_t deviation_ns = 0;
    double collective_ns = 0;
    for (const struct profile_region *inner = region; inner; inner = next_within(inner, region)) {
        deviation_ns += inner->step_deviation_ns;
        for (const struct profile_share *share = inner->shares; share; share = share->next) {
            collective_ns +=
                gpu_amount(measurer, &share->launches, 0).ns * collective_part(share->kernel);
        }
    }
    struct amount gpu = gpu_amount(measurer, &region->launches, deviation_ns);
    struct amount wall = wall_amount(measurer, region, gpu.launches);
    gpu.ns = gpu.ns - collective_ns < 1 ? 0 : gpu.ns - collective_ns;
    gpu.calls = wall.calls;
    amounts->region_gpu[region->index] = gpu;
    amounts->region_wall[region->index] = wall;
}

static struct amounts measure_rows(const struct measurer *measurer, const char *name,
                                   struct pool *pool) {
    const struct profile *profile = measurer->run->profile;
    struct amounts amounts = {pool_alloc(pool, profile->kernel_count, sizeof(struct amount)),
                              pool_alloc(pool, profile->region_count + 1, sizeof(struct amount)),
                              pool_alloc(pool, profile->region_count + 1, sizeof(struct amount))};
    for (size_t i = 0; !name && i < profile->kernel_count; i++) {
        const struct profile_kernel *kernel = profile->kernels[i];
        amounts.kernels[i] = gpu_amount(measurer, &kernel->launches, kernel->step_deviation_ns);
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
                           gpu_amount(measurer, &share->launches, region->step_deviation_ns));
            }
        }
    }
    return amounts;
}

/* The standard deviation of a kernel's calls, as a part of their mean. */
static double variation_of(const struct profile_kernel *kernel) {
    const struct histogram *gpu = kernel->gpu;
    return gpu && LOAD(gpu->sum_ns) > 0
               ? noise_deviation_ns(gpu) * (double)LOAD(gpu->count) / (double)LOAD(gpu->sum_ns)
               : 0;
}

/* Without collectives. Its spread is the most that the kernels' own calls allow. */
static struct amount sum_of_kernels(const struct measurer *measurer) {
    const struct profile *profile = measurer->run->profile;
    struct amount sum = {.present = true};
    for (size_t i = 0; i < profile->kernel_count; i++) {
        const struct profile_kernel *kernel = profile->kernels[i];
        struct amount amount = gpu_amount(measurer, &kernel->launches, 0);
        amount.ns *= 1 - collective_part(kernel);
        amount.error_ns *= 1 - collective_part(kernel);
        amount.deviation_ns = measurer->in_steps ? amount.ns * variation_of(kernel) : 0;
        amount_add(&sum, amount);
    }
    sum.known = profile->kernel_count > 0 && profile_gpu_known(profile, &profile->launches);
    return sum;
}

/* Steps that are long at even distances, such as checkpoints, are no chance, so they are taken out
 * of the spread. */
static struct amount steady_amount(const struct run *run, size_t offset) {
    const struct profile_steps *steps = &run->profile->steps;
    double ns = (double)FIELD_AT(uint64_t, &steps->steady, offset) / (double)steps->steady_count;
    double variance = pow((double)FIELD_AT(uint64_t, &steps->deviation, offset), 2);
    double periodic_ns = 0;
    for (size_t i = 0; i < steps->event_count; i++) {
        const struct step_event *event = &steps->events[i];
        double others = run->steps - (double)event->count;
        if (event->every > 0 && others >= 1) {
            double above_ns = (double)FIELD_AT(uint64_t, &event->mean, offset) - ns;
            variance -= above_ns * above_ns * (double)event->count / others;
            periodic_ns += fabs(above_ns) * run->steps / others;
        }
    }
    return (struct amount){.present = true,
                           .known = true,
                           .ns = ns,
                           .deviation_ns = sqrt(fmax(0, variance)),
                           .periodic_ns = periodic_ns};
}

#define STEADY(figure) steady_amount(run, offsetof(struct step_figures, figure))

static void measure_steady_steps(struct run *run) {
    run->steps = fmax(1, (double)run->profile->steps.steady_count / run->processes);
    run->wall = STEADY(wall_ns);
    if (run->profile->steps.gpu_known) {
        struct amount kernels = STEADY(kernel_ns);
        struct amount collectives = STEADY(collective_ns);
        if (!collectives_in_graphs(run->profile)) {
            run->gpu.ns = fmax(0, kernels.ns - collectives.ns);
        }
        run->gpu.deviation_ns = kernels.deviation_ns + collectives.deviation_ns;
        run->gpu.periodic_ns = kernels.periodic_ns;
        run->copies = STEADY(copy_ns);
        run->idle = STEADY(idle_ns);
    }
}

/* With those of start-up. A marked one ends at its mark here, even if the GPU is far behind. */
static struct amount wall_of_all_steps(const struct profile *profile) {
    const struct histogram *wall = profile->steps.wall;
    double timed = wall ? (double)LOAD(wall->count) : 0;
    return timed > 0 ? (struct amount){.present = true,
                                       .known = true,
                                       .ns = (double)LOAD(wall->sum_ns) / timed,
                                       .deviation_ns = noise_deviation_ns(wall)}
                     : (struct amount){0};
}

/* For a file that has marked steps, but doesn't tell the steady ones apart. */
static void measure_all_steps(struct run *run) {
    run->steps = fmax(1, (double)run->profile->steps.count / run->processes);
    run->wall = wall_of_all_steps(run->profile);
    /* GPU time can only vary more than the step by as much as the GPU has time to spare. */
    if (run->wall.known) {
        run->gpu.deviation_ns =
            fmin(run->gpu.deviation_ns, run->wall.deviation_ns + fabs(run->wall.ns - run->gpu.ns));
    }
}

/* All copies and idle time, start-up's too, over that many steps. */
static void measure_copies_and_idle(struct run *run, double steps) {
    const struct profile *profile = run->profile;
    struct measurer measurer = {.run = run,
                                .divisor = steps * run->processes,
                                .spread = run->wall.deviation_ns / fmax(1, run->wall.ns)};
    struct copies all = {0};
    uint64_t idle_ns = 0;
    for (size_t kind = 0; kind < COPY_KIND_COUNT; kind++) {
        copies_add(&all, &profile->copies[kind][0]);
        copies_add(&all, &profile->copies[kind][1]);
    }
    for (size_t i = 0; i < profile->device_count; i++) {
        idle_ns += profile->devices[i].idle_ns;
    }
    run->copies = gpu_amount(&measurer, &all.work, 0);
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

static void measure_per_step(struct run *run, const char *region, struct pool *pool) {
    const struct profile *profile = run->profile;
    struct measurer stepwise = {
        .run = run, .in_steps = true, .divisor = (double)profile->steps.count};
    run->gpu = sum_of_kernels(&stepwise);
    double most_deviation_ns = run->gpu.deviation_ns;
    (profile->steps.steady_count > 0 ? measure_steady_steps : measure_all_steps)(run);
    /* An estimated launch has its kernel's mean length, whatever the step's. */
    if (profile->launches.estimated > 0 && run->wall.ns > 0) {
        double like_step_ns = run->gpu.ns * run->wall.deviation_ns / run->wall.ns;
        run->gpu.deviation_ns = fmax(run->gpu.deviation_ns, fmin(most_deviation_ns, like_step_ns));
    }
    stepwise.spread = run->gpu.deviation_ns / fmax(1, run->gpu.ns);
    run->rows = measure_rows(&stepwise, region, pool);
}

static void measure_run(struct run *run, bool per_step, const char *region, struct pool *pool) {
    const struct profile *profile = run->profile;
    size_t processes = per_step ? processes_with_steps(profile) : profile->member_count;
    run->processes = fmax(1, (double)processes);
    run->steps = 1;
    struct measurer whole = {.run = run, .divisor = run->processes};
    run->rows = run->whole = measure_rows(&whole, region, pool);
    if (per_step) {
        measure_per_step(run, region, pool);
        return;
    }
    run->gpu = sum_of_kernels(&whole);
    run->wall = (struct amount){
        .present = true, .known = true, .ns = (double)profile->wall_ns / run->processes};
    measure_copies_and_idle(run, 1);
}

/* Where one file lacks the steady steps' figures, the other's would not be like its own. */
static void measure_alike(struct run runs[2]) {
    const struct profile *old = runs[0].profile;
    const struct profile *new = runs[1].profile;
    bool lacks_steady = old->steps.steady_count == 0 || new->steps.steady_count == 0;
    bool lacks_idle = !runs[0].idle.present || !runs[1].idle.present;
    for (struct run *run = runs; run < runs + 2; run++) {
        run->wall = lacks_steady ? wall_of_all_steps(run->profile) : run->wall;
        /* Start-up adds the same to each step only in runs of one length. */
        if (lacks_idle && mean_process_steps(old) == mean_process_steps(new)) {
            measure_copies_and_idle(run, (double)mean_process_steps(old));
        }
    }
}

void diff_measure(struct run runs[2], bool per_step, const char *region, struct pool *pool) {
    measure_run(&runs[0], per_step, region, pool);
    measure_run(&runs[1], per_step, region, pool);
    if (region) {
        keep_region_alone(&runs[0], region);
        keep_region_alone(&runs[1], region);
    } else if (per_step) {
        measure_alike(runs);
    }
}

struct change *diff_add(struct diff *diff, enum change_kind kind, const struct run runs[2],
                        const struct amount amounts[2], struct pool *pool) {
    struct amount old = amounts[0];
    struct amount new = amounts[1];
    double chance_ns = noise_limit_ns((struct spread){old.deviation_ns, runs[0].steps},
                                      (struct spread){new.deviation_ns, runs[1].steps},
                                      hypot(old.error_ns, new.error_ns));
    /* A run may end just before a checkpoint, or just after. */
    chance_ns += fmax(old.periodic_ns, new.periodic_ns) / fmin(runs[0].steps, runs[1].steps);
    double resolution_ns = RESOLUTION_NS * fmin(old.launches, new.launches);
    diff->changes = pool_grow(pool, diff->changes, diff->count, sizeof *diff->changes);
    struct change *change = &diff->changes[diff->count++];
    *change = (struct change){.kind = kind,
                              .old = {old.present, old.known, old.ns, old.calls},
                              .new = {new.present, new.known, new.ns, new.calls},
                              .noise = fabs(new.ns - old.ns) <= fmax(chance_ns, resolution_ns)};
    return change;
}

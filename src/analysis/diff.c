#include "analysis/diff.h"

#include "analysis/diff_noise.h"
#include "analysis/focus.h"
#include "analysis/ranks.h"
#include <math.h>
#include <stdlib.h>

#define NOISE_ERRORS 3
/* CUDA's events resolve about half a microsecond. */
#define RESOLUTION_NS 500
/* A row that adds less than this part of all GPU time can't fail the gate. */
#define TRIVIAL_SHARE 0.005
/* Without steps, a region with fewer calls may well be the whole run, and grow with it. */
#define MIN_GATED_REGION_CALLS 5

/* A row's time over a whole run. */
struct amount {
    bool present;
    bool known;
    double ns;
    double variance;
    double calls;
    double launches;
};

struct run {
    const struct profile *profile;
    double processes;
    double steps;
    struct amount *kernels; /* by index */
    struct amount *regions; /* their GPU time, by index */
    struct amount total;    /* of the kernels that have been paired */
};

struct comparison {
    struct diff diff;
    struct pool *pool;
    struct run old;
    struct run new;
};

/* Launches that were not timed are taken to be like those that were. */
static struct amount gpu_amount(const struct profile *profile, const struct launches *launches) {
    double covered = (double)launches->timed + (double)launches->estimated;
    double calls = (double)launches->calls;
    double error_ns = (double)launches->margin_ns / 1.96;
    return (struct amount){.present = true,
                           .known = profile_gpu_known(profile, launches),
                           .ns = (double)launches->gpu_ns *
                                 (covered > 0 ? fmax(1, calls / covered) : 0),
                           .variance = error_ns * error_ns,
                           .calls = calls,
                           .launches = calls};
}

static void add_amount(struct amount *sum, struct amount more, double scale) {
    sum->ns += more.ns * scale;
    sum->variance += more.variance * scale * scale;
    sum->launches += more.launches * scale;
}

static void measure_region(struct run *run, const struct profile_region *region,
                           double variance_per_ns) {
    struct amount *amount = &run->regions[region->index];
    *amount = gpu_amount(run->profile, &region->launches);
    amount->calls = (double)profile_region_calls(region);
    bool listed = false;
    for (const struct profile_region *inner = region; inner;) {
        for (const struct profile_share *share = inner->shares; share; share = share->next) {
            const struct amount *kernel =
                share->kernel ? &run->kernels[share->kernel->index] : NULL;
            listed = true;
            if (kernel && symbol_is_collective(share->kernel->symbol)) {
                amount->ns = fmax(0, amount->ns - gpu_amount(run->profile, &share->launches).ns);
            } else if (kernel && kernel->calls > 0) {
                amount->variance +=
                    kernel->variance * (double)share->launches.calls / kernel->calls;
            }
        }
        /* The walk leaves the region at the first row whose parent comes before it. */
        inner = profile_next_region(inner);
        inner = inner && inner->parent->index >= region->index ? inner : NULL;
    }
    amount->variance += listed ? 0 : variance_per_ns * amount->ns;
}

static struct run measure(const struct profile *profile, struct pool *pool) {
    struct run run = {.profile = profile,
                      .processes = fmax(1, (double)ranks_of(profile, pool).count),
                      .steps = (double)profile->steps.count,
                      .kernels = pool_alloc(pool, profile->kernel_count, sizeof *run.kernels),
                      .regions = pool_alloc(pool, profile->region_count + 1, sizeof *run.regions)};
    struct amount all = {0};
    for (size_t i = 0; i < profile->kernel_count; i++) {
        const struct profile_kernel *kernel = profile->kernels[i];
        struct amount *amount = &run.kernels[i];
        *amount = gpu_amount(profile, &kernel->launches);
        amount->variance =
            fmax(amount->variance, noise_variance(kernel->gpu) * amount->calls * amount->calls /
                                       fmax(1, (double)kernel->launches.timed));
        add_amount(&all, *amount, 1);
    }
    for (const struct profile_region *region = profile->root.first_child; region;
         region = profile_next_region(region)) {
        measure_region(&run, region, all.variance / fmax(1, all.ns));
    }
    return run;
}

/* Work done at start-up, or now and then, costs more per step in a shorter run though nothing
 * changed. Its sign is a count that is no multiple of the steps, and that a fixed number plus so
 * many a step explains. */
static bool is_occasional(const struct comparison *comparison, double old_count, double new_count) {
    const struct run *old = &comparison->old;
    const struct run *new = &comparison->new;
    double more_steps = new->steps / new->processes - old->steps / old->processes;
    if (more_steps == 0 || old_count == 0 || new_count == 0 ||
        (fmod(old_count, old->steps) == 0 && fmod(new_count, new->steps) == 0)) {
        return false;
    }
    double each = (new_count / new->processes - old_count / old->processes) / more_steps;
    return (old_count < old->steps && fmod(new_count, new->steps) != 0) ||
           (each >= 0 && each == floor(each) && each * old->steps <= old_count);
}

/* Each amount is divided by its own unit. */
static struct change *add_change(struct comparison *comparison, enum change_kind kind,
                                 struct amount old, double old_unit, struct amount new,
                                 double new_unit) {
    struct diff *diff = &comparison->diff;
    diff->changes = pool_grow(comparison->pool, diff->changes, diff->count, sizeof *diff->changes);
    struct change *change = &diff->changes[diff->count++];
    old_unit = fmax(1, old_unit);
    new_unit = fmax(1, new_unit);
    *change =
        (struct change){.kind = kind,
                        .old = {old.present, old.known, old.ns / old_unit, old.calls / old_unit},
                        .new = {new.present, new.known, new.ns / new_unit, new.calls / new_unit}};
    double difference_ns = change->new.ns - change->old.ns;
    double error_ns = sqrt(old.variance / old_unit / old_unit + new.variance / new_unit / new_unit);
    double floor_ns = RESOLUTION_NS * fmin(old.launches / old_unit, new.launches / new_unit);
    change->noise = fabs(difference_ns) <= fmax(NOISE_ERRORS * error_ns, floor_ns);
    change->impact_ns = difference_ns * (new.present || diff->per_step ? new_unit : old_unit);
    return change;
}

static struct change *add_row(struct comparison *comparison, enum change_kind kind,
                              struct amount old, struct amount new, bool occasional) {
    if (comparison->diff.per_step && !occasional) {
        return add_change(comparison, kind, old, comparison->old.steps, new, comparison->new.steps);
    }
    struct change *change = add_change(comparison, kind, old, old.calls, new, new.calls);
    change->per_call = true;
    change->old.calls = old.calls;
    change->new.calls = new.calls;
    return change;
}

static struct amount wall_amount(const struct histogram *wall, double processes) {
    double calls = wall ? (double)LOAD(wall->count) : 0;
    /* Ranks move in lockstep, so their calls are not independent. */
    return (struct amount){.present = true,
                           .known = true,
                           .ns = wall ? (double)LOAD(wall->sum_ns) : 0,
                           .variance = noise_variance(wall) * calls * processes,
                           .calls = calls};
}

/* The median too, since one long first step can hide any change in the mean. */
static void compare_steps(struct comparison *comparison) {
    const struct run *old = &comparison->old;
    const struct run *new = &comparison->new;
    const struct histogram *before = old->profile->steps.wall;
    const struct histogram *after = new->profile->steps.wall;
    if (!before || !after || new->profile->focus) {
        return;
    }
    struct amount a = wall_amount(before, old->processes);
    struct amount b = wall_amount(after, new->processes);
    add_change(comparison, CHANGE_STEP_MEAN, a, a.calls, b, b.calls)->gated = true;
    bool noise = comparison->diff.changes[0].noise;
    uint64_t medians[2];
    if (histogram_percentile(before, 50, &medians[0]) &&
        histogram_percentile(after, 50, &medians[1])) {
        a.ns = (double)medians[0];
        b.ns = (double)medians[1];
        struct change *change = add_change(comparison, CHANGE_STEP_MEDIAN, a, 1, b, 1);
        change->noise =
            noise && !noise_medians_differ(before, old->processes, after, new->processes);
        /* A median is a bucket's middle, so where the mean is sharp, that decides. */
        change->gated = noise;
    }
}

/* Either may be NULL. */
static void compare_kernel(struct comparison *comparison, const struct profile_kernel *old,
                           const struct profile_kernel *new) {
    struct amount a = old ? comparison->old.kernels[old->index] : (struct amount){0};
    struct amount b = new ? comparison->new.kernels[new->index] : (struct amount){0};
    bool occasional = comparison->diff.per_step && is_occasional(comparison, a.calls, b.calls);
    struct change *change = add_row(comparison, CHANGE_KERNEL, a, b, occasional);
    change->kernel = new ? new : old;
    /* A collective's time is mostly the wait for other ranks; the step time judges that. */
    change->gated = change->kernel && !symbol_is_collective(change->kernel->symbol);
    comparison->diff.has_collectives |= !change->gated;
    if (old && new && change->noise && a.calls > 0 && b.calls > 0 &&
        fabs(b.ns / b.calls - a.ns / a.calls) > RESOLUTION_NS) {
        /* One kernel launched at several sizes has a wide spread that is not noise. */
        change->noise = !noise_all_deciles_moved(old->gpu, new->gpu);
    }
    if (!change->gated || occasional || (old && !a.known) || (new && !b.known)) {
        return;
    }
    /* The old total is what the new run's steps, or its launches, would have cost before. */
    double scale = !change->per_call ? comparison->new.steps / comparison->old.steps
                                     : b.calls / fmax(1, a.calls);
    add_amount(&comparison->old.total, a, scale);
    add_amount(&comparison->new.total, b, 1);
}

/* A name finds a kernel in an anonymous namespace, whose symbol changes with each build. */
static void compare_kernels(struct comparison *comparison) {
    const struct profile *old = comparison->old.profile;
    const struct profile *new = comparison->new.profile;
    struct pool *pool = comparison->pool;
    const struct profile_kernel **earlier = pool_alloc(pool, new->kernel_count, sizeof(void *));
    bool *paired = pool_alloc(pool, old->kernel_count, sizeof *paired);
    for (int by_name = 0; by_name < 2; by_name++) {
        struct lookup unpaired = {0};
        for (size_t i = old->kernel_count; i-- > 0;) {
            struct profile_kernel *kernel = old->kernels[i];
            if (!paired[i]) {
                *lookup_place(&unpaired, pool, NULL, NULL,
                              by_name ? kernel->name : kernel->symbol) = kernel;
            }
        }
        for (size_t i = 0; i < new->kernel_count; i++) {
            const struct profile_kernel *kernel = new->kernels[i];
            const struct profile_kernel *match =
                *lookup_place(&unpaired, pool, NULL, NULL, by_name ? kernel->name : kernel->symbol);
            if (match && !earlier[i] && !paired[match->index]) {
                earlier[i] = match;
                paired[match->index] = true;
            }
        }
    }
    double common_ns = 0;
    for (size_t i = 0; i < new->kernel_count; i++) {
        compare_kernel(comparison, earlier[i], new->kernels[i]);
        bool counted = earlier[i] && !symbol_is_collective(earlier[i]->symbol);
        common_ns += counted ? comparison->old.kernels[earlier[i]->index].ns : 0;
    }
    /* Without steps, the kernels that both runs have tell how much longer the new one is. */
    double length = common_ns > 0
                        ? comparison->old.total.ns / common_ns
                        : (double)new->launches.calls / fmax(1, (double)old->launches.calls);
    for (size_t i = 0; i < old->kernel_count; i++) {
        if (!paired[i]) {
            compare_kernel(comparison, old->kernels[i], NULL);
            bool counted =
                !comparison->diff.per_step && !symbol_is_collective(old->kernels[i]->symbol);
            add_amount(&comparison->old.total, comparison->old.kernels[i], counted ? length : 0);
        }
    }
}

static void compare_total(struct comparison *comparison) {
    struct run *runs[] = {&comparison->old, &comparison->new};
    for (size_t i = 0; i < LENGTH(runs); i++) {
        const struct profile *profile = runs[i]->profile;
        runs[i]->total.present = true;
        runs[i]->total.known =
            profile->kernel_count > 0 && profile_gpu_known(profile, &profile->launches);
    }
    double unit = comparison->diff.per_step ? comparison->new.steps : comparison->new.processes;
    struct change *change = add_change(comparison, CHANGE_GPU_TOTAL, comparison->old.total, unit,
                                       comparison->new.total, unit);
    change->gated = true;
    if (!change_is_comparable(change)) {
        for (size_t i = 0; i < LENGTH(runs); i++) {
            double own_unit = comparison->diff.per_step ? runs[i]->steps : runs[i]->processes;
            (i ? &change->new : &change->old)->ns =
                (double)runs[i]->profile->launches.gpu_ns / own_unit;
        }
    }
}

/* Either may be NULL. */
static void compare_region(struct comparison *comparison, const struct profile_region *old,
                           const struct profile_region *new) {
    const struct profile_region *region = new ? new : old;
    if (!focus_contains(new ? comparison->new.profile : comparison->old.profile, region)) {
        return;
    }
    struct amount none = {0};
    struct amount a = old ? comparison->old.regions[old->index] : none;
    struct amount b = new ? comparison->new.regions[new->index] : none;
    bool launches = a.launches > 0 || b.launches > 0;
    bool occasional =
        comparison->diff.per_step && (launches ? is_occasional(comparison, a.launches, b.launches)
                                               : is_occasional(comparison, a.calls, b.calls));
    add_row(comparison, CHANGE_REGION_WALL,
            old ? wall_amount(old->wall, comparison->old.processes) : none,
            new ? wall_amount(new->wall, comparison->new.processes) : none, occasional)
        ->region = region;
    if ((a.known && a.ns > 0) || (b.known && b.ns > 0)) {
        struct change *change = add_row(comparison, CHANGE_REGION_GPU, a, b, occasional);
        change->region = region;
        change->gated =
            !change->per_call || (a.calls >= MIN_GATED_REGION_CALLS * comparison->old.processes &&
                                  b.calls >= MIN_GATED_REGION_CALLS * comparison->new.processes);
    }
}

static void compare_regions(struct comparison *comparison) {
    const struct profile *old = comparison->old.profile;
    const struct profile *new = comparison->new.profile;
    struct pool *pool = comparison->pool;
    struct lookup children = {0};
    const struct profile_region **earlier = pool_alloc(pool, new->region_count + 1, sizeof(void *));
    bool *paired = pool_alloc(pool, old->region_count + 1, sizeof *paired);
    for (struct profile_region *region = old->root.first_child; region;
         region = profile_next_region(region)) {
        *lookup_place(&children, pool, region->parent, NULL, region->name) = region;
    }
    earlier[0] = &old->root;
    for (struct profile_region *region = new->root.first_child; region;
         region = profile_next_region(region)) {
        const struct profile_region *match = earlier[region->index] =
            *lookup_place(&children, pool, earlier[region->parent->index], NULL, region->name);
        paired[match ? match->index : 0] = true;
        compare_region(comparison, match, region);
    }
    for (struct profile_region *region = old->root.first_child; region;
         region = profile_next_region(region)) {
        if (!paired[region->index]) {
            compare_region(comparison, region, NULL);
        }
    }
}

static int compare_changes(const void *left, const void *right) {
    const struct change *a = left;
    const struct change *b = right;
    if (a->kind != b->kind) {
        return a->kind > b->kind ? 1 : -1;
    }
    if (fabs(a->impact_ns) != fabs(b->impact_ns)) {
        return fabs(a->impact_ns) < fabs(b->impact_ns) ? 1 : -1;
    }
    size_t a_index = a->kernel ? a->kernel->index : a->region ? a->region->index : 0;
    size_t b_index = b->kernel ? b->kernel->index : b->region ? b->region->index : 0;
    return (a_index > b_index) - (a_index < b_index);
}

struct diff diff_profiles(const struct profile *old, const struct profile *new, struct pool *pool) {
    struct comparison comparison = {
        .diff = {.per_step = old->steps.count > 0 && new->steps.count > 0},
        .pool = pool,
        .old = measure(old, pool),
        .new = measure(new, pool)};
    struct diff *diff = &comparison.diff;
    if (diff->per_step) {
        compare_steps(&comparison);
    }
    compare_kernels(&comparison);
    compare_total(&comparison);
    compare_regions(&comparison);
    for (struct change *change = diff->changes; change < diff->changes + diff->count; change++) {
        if (change->kind > CHANGE_GPU_TOTAL) {
            change->gated &= change->impact_ns >= TRIVIAL_SHARE * comparison.old.total.ns;
        }
    }
    qsort(diff->changes, diff->count, sizeof *diff->changes, compare_changes);
    return *diff;
}

bool change_is_comparable(const struct change *change) {
    return change->old.known && change->new.known;
}

/* A row that had no time before fails only through the total, as a kernel that was renamed may. */
bool change_fails(const struct change *change, double limit_percent) {
    return change->gated && !change->noise && change_is_comparable(change) && change->old.ns > 0 &&
           (change->new.ns - change->old.ns) * 100 > change->old.ns * limit_percent * (1 + 1e-9);
}

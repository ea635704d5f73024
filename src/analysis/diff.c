#include "analysis/diff.h"

#include "analysis/diff_counts.h"
#include "analysis/diff_noise.h"
#include "analysis/diff_run.h"
#include "analysis/focus.h"
#include <math.h>
#include <stdlib.h>

#define NOISE_ERRORS 3
/* CUDA's events resolve about half a microsecond. */
#define RESOLUTION_NS 500
/* A row that adds less than this part of all GPU time can't fail the gate. */
#define TRIVIAL_SHARE 0.005
/* Without steps, a region with fewer calls may well be the whole run, and grow with it. */
#define MIN_GATED_REGION_CALLS 5

struct comparison {
    struct diff diff;
    struct pool *pool;
    struct run old;
    struct run new;
    /* Of the kernels that have been compared. */
    struct amount old_total;
    struct amount new_total;
    double period_slack_ns; /* the most that periodic work can add to a mean step */
};

/* One row in both runs. Where it is absent, the amount is zeros. */
struct pair {
    struct amount old;
    struct amount new;
};

static enum count_cause cause_of(const struct comparison *comparison, double old_calls,
                                 double new_calls) {
    const struct run *old = &comparison->old;
    const struct run *new = &comparison->new;
    return count_cause_of((struct counted){old_calls, old->steps, old->processes},
                          (struct counted){new_calls, new->steps, new->processes});
}

/* What the change in its calls alone adds to a step. */
static double count_effect_ns(const struct comparison *comparison, struct pair row) {
    double each_ns = (row.old.ns + row.new.ns) / fmax(1, row.old.calls + row.new.calls);
    return each_ns *
           (row.new.calls / comparison->new.steps - row.old.calls / comparison->old.steps);
}

/* Work done once, or every so many steps, costs more per step in one run though nothing changed. */
static bool is_occasional(const struct comparison *comparison, struct pair row) {
    enum count_cause cause = cause_of(comparison, row.old.calls, row.new.calls);
    return cause == COUNT_HAS_FIXED_PART ||
           (cause == COUNT_MAY_BE_PERIODIC &&
            fabs(count_effect_ns(comparison, row)) <= comparison->period_slack_ns);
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

static struct change *add_row(struct comparison *comparison, enum change_kind kind, struct pair row,
                              bool per_call) {
    if (!per_call) {
        return add_change(comparison, kind, row.old, comparison->old.steps, row.new,
                          comparison->new.steps);
    }
    struct change *change =
        add_change(comparison, kind, row.old, row.old.calls, row.new, row.new.calls);
    change->per_call = true;
    change->old.calls = row.old.calls;
    change->new.calls = row.new.calls;
    return change;
}

static struct amount amount_at(const struct amount *amounts, const size_t *index) {
    return index ? amounts[*index] : (struct amount){0};
}

/* `old_row` and `new_row` are kernels or regions, and either may be NULL. */
#define PAIR(comparison, list, old_row, new_row)                                            \
    ((struct pair){amount_at((comparison)->old.list, (old_row) ? &(old_row)->index : NULL), \
                   amount_at((comparison)->new.list, (new_row) ? &(new_row)->index : NULL)})

/* The median too, since one long first step can hide any change in the mean. */
static void compare_steps(struct comparison *comparison) {
    const struct run *old = &comparison->old;
    const struct run *new = &comparison->new;
    const struct histogram *before = old->profile->steps.wall;
    const struct histogram *after = new->profile->steps.wall;
    if (!before || !after || new->profile->focus) {
        return;
    }
    struct amount a = amount_of_wall(before, old->processes);
    struct amount b = amount_of_wall(after, new->processes);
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

/* The totals are over the new run's steps, or without steps, over its launches. */
static void add_to_totals(struct comparison *comparison, struct pair row, bool occasional) {
    double old_scale = row.new.calls / fmax(1, row.old.calls);
    double new_scale = 1;
    if (comparison->diff.per_step) {
        old_scale = comparison->new.steps / comparison->old.steps;
    }
    if (occasional) {
        double calls = fmin(row.old.calls * old_scale, row.new.calls);
        old_scale = calls / fmax(1, row.old.calls);
        new_scale = calls / fmax(1, row.new.calls);
    }
    amount_add(&comparison->old_total, row.old, old_scale);
    amount_add(&comparison->new_total, row.new, new_scale);
}

/* Either may be NULL. */
struct kernel_pair {
    const struct profile_kernel *old;
    const struct profile_kernel *new;
};

/* A collective's time is mostly the wait for other ranks; the step time judges that. */
static bool is_judged(struct kernel_pair kernels) {
    const struct profile_kernel *kernel = kernels.new ? kernels.new : kernels.old;
    return kernel && !symbol_is_collective(kernel->symbol);
}

static void compare_kernel(struct comparison *comparison, struct kernel_pair kernels) {
    const struct profile_kernel *old = kernels.old;
    const struct profile_kernel *new = kernels.new;
    struct pair row = PAIR(comparison, in_steps.kernels, old, new);
    bool in_steps = comparison->diff.per_step && row.old.calls + row.new.calls > 0;
    bool occasional = in_steps && is_occasional(comparison, row);
    if (!in_steps) {
        row = PAIR(comparison, whole.kernels, old, new);
    }
    struct change *change = add_row(comparison, CHANGE_KERNEL, row, !in_steps || occasional);
    change->kernel = new ? new : old;
    change->gated = is_judged(kernels);
    comparison->diff.has_collectives |= !change->gated;
    if (old && new && change->noise && row.old.calls > 0 && row.new.calls > 0 &&
        fabs(row.new.ns / row.new.calls - row.old.ns / row.old.calls) > RESOLUTION_NS) {
        /* One kernel launched at several sizes has a wide spread that is not noise. */
        change->noise = !noise_all_deciles_moved(old->gpu, new->gpu);
    }
    if (change->gated && in_steps == comparison->diff.per_step && (!old || row.old.known) &&
        (!new || row.new.known)) {
        add_to_totals(comparison, row, occasional);
    }
}

/* The new run's kernels, and then those that went. A name finds a kernel in an anonymous
 * namespace, whose symbol changes with each build. */
static struct kernel_pair *pair_kernels(const struct profile *old, const struct profile *new,
                                        size_t *count, struct pool *pool) {
    struct kernel_pair *pairs =
        pool_alloc(pool, old->kernel_count + new->kernel_count, sizeof *pairs);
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
            const struct profile_kernel *kernel = pairs[i].new = new->kernels[i];
            const struct profile_kernel *match =
                *lookup_place(&unpaired, pool, NULL, NULL, by_name ? kernel->name : kernel->symbol);
            if (match && !pairs[i].old && !paired[match->index]) {
                pairs[i].old = match;
                paired[match->index] = true;
            }
        }
    }
    *count = new->kernel_count;
    for (size_t i = 0; i < old->kernel_count; i++) {
        if (!paired[i]) {
            pairs[(*count)++].old = old->kernels[i];
        }
    }
    return pairs;
}

static double longest_step_ns(const struct run *run) {
    const struct histogram *wall = run->profile->steps.wall;
    return wall ? (double)LOAD(wall->max_ns) : 0;
}

/* Where it stopped gives a run up to one round of periodic work more or less, and a round fits in
 * the longest step. If the kernels together gained more than that, it is not the reason. */
static double period_slack_ns(const struct comparison *comparison, const struct kernel_pair *pairs,
                              size_t count) {
    const struct run *old = &comparison->old;
    const struct run *new = &comparison->new;
    double slack_ns = fmax(longest_step_ns(old), longest_step_ns(new)) /
                      fmin(old->steps / old->processes, new->steps / new->processes);
    double gained_ns = 0;
    for (size_t i = 0; i < count; i++) {
        struct pair row = PAIR(comparison, in_steps.kernels, pairs[i].old, pairs[i].new);
        if (is_judged(pairs[i]) &&
            cause_of(comparison, row.old.calls, row.new.calls) == COUNT_MAY_BE_PERIODIC) {
            gained_ns += count_effect_ns(comparison, row);
        }
    }
    return gained_ns <= slack_ns ? slack_ns : 0;
}

/* Without steps, the kernels that both runs have tell how much longer the new one is. */
static void add_kernels_that_went(struct comparison *comparison, const struct kernel_pair *pairs,
                                  size_t count) {
    struct amount common = {0};
    struct amount went = {0};
    for (size_t i = 0; i < count; i++) {
        if (pairs[i].old && is_judged(pairs[i])) {
            amount_add(pairs[i].new ? &common : &went,
                       comparison->old.whole.kernels[pairs[i].old->index], 1);
        }
    }
    double length = common.ns > 0 ? comparison->old_total.ns / common.ns
                                  : (double)comparison->new.profile->launches.calls /
                                        fmax(1, (double)comparison->old.profile->launches.calls);
    amount_add(&comparison->old_total, went, length);
}

static void compare_kernels(struct comparison *comparison) {
    size_t count = 0;
    const struct kernel_pair *pairs =
        pair_kernels(comparison->old.profile, comparison->new.profile, &count, comparison->pool);
    if (comparison->diff.per_step) {
        comparison->period_slack_ns = period_slack_ns(comparison, pairs, count);
    }
    for (size_t i = 0; i < count; i++) {
        compare_kernel(comparison, pairs[i]);
    }
    if (!comparison->diff.per_step) {
        add_kernels_that_went(comparison, pairs, count);
    }
}

static void compare_total(struct comparison *comparison) {
    const struct run *runs[] = {&comparison->old, &comparison->new};
    struct amount *totals[] = {&comparison->old_total, &comparison->new_total};
    bool per_step = comparison->diff.per_step;
    for (size_t i = 0; i < LENGTH(runs); i++) {
        const struct profile *profile = runs[i]->profile;
        totals[i]->present = true;
        totals[i]->known =
            profile->kernel_count > 0 && profile_gpu_known(profile, &profile->launches);
    }
    double unit = per_step ? comparison->new.steps : comparison->new.processes;
    struct change *change =
        add_change(comparison, CHANGE_GPU_TOTAL, *totals[0], unit, *totals[1], unit);
    change->gated = true;
    for (size_t i = 0; i < LENGTH(runs) && !change_is_comparable(change); i++) {
        const struct launches *launches = &runs[i]->profile->launches;
        (i ? &change->new : &change->old)->ns =
            per_step ? (double)launches_in_steps(launches).gpu_ns / runs[i]->steps
                     : (double)launches->gpu_ns / runs[i]->processes;
    }
}

static struct pair by_launches(struct pair gpu) {
    gpu.old.calls = gpu.old.launches;
    gpu.new.calls = gpu.new.launches;
    return gpu;
}

/* Either may be NULL. */
static void compare_region(struct comparison *comparison, const struct profile_region *old,
                           const struct profile_region *new) {
    const struct profile_region *region = new ? new : old;
    if (!focus_contains(new ? comparison->new.profile : comparison->old.profile, region)) {
        return;
    }
    struct pair gpu = PAIR(comparison, in_steps.region_gpu, old, new);
    struct pair wall = PAIR(comparison, in_steps.region_wall, old, new);
    bool in_steps = comparison->diff.per_step && wall.old.calls + wall.new.calls > 0;
    bool launches = gpu.old.launches + gpu.new.launches > 0;
    bool occasional = in_steps && is_occasional(comparison, launches ? by_launches(gpu) : wall);
    if (!in_steps) {
        gpu = PAIR(comparison, whole.region_gpu, old, new);
        wall = PAIR(comparison, whole.region_wall, old, new);
    }
    bool per_call = !in_steps || occasional;
    add_row(comparison, CHANGE_REGION_WALL, wall, per_call)->region = region;
    if ((gpu.old.known && gpu.old.ns > 0) || (gpu.new.known &&gpu.new.ns > 0)) {
        struct change *change = add_row(comparison, CHANGE_REGION_GPU, gpu, per_call);
        bool enough_calls = gpu.old.calls >= MIN_GATED_REGION_CALLS * comparison->old.processes &&
                            gpu.new.calls >= MIN_GATED_REGION_CALLS * comparison->new.processes;
        /* Where only some calls have the occasional work, the mean call depends on the length. */
        bool calls_are_alike =
            !occasional || gpu.old.launches * gpu.new.calls == gpu.new.launches *gpu.old.calls;
        change->region = region;
        change->gated = !per_call || (enough_calls && calls_are_alike);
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
        .old = diff_measure(old, pool),
        .new = diff_measure(new, pool)};
    struct diff *diff = &comparison.diff;
    if (diff->per_step) {
        compare_steps(&comparison);
    }
    compare_kernels(&comparison);
    compare_total(&comparison);
    compare_regions(&comparison);
    for (struct change *change = diff->changes; change < diff->changes + diff->count; change++) {
        if (change->kind > CHANGE_GPU_TOTAL) {
            change->gated &= change->impact_ns >= TRIVIAL_SHARE * comparison.old_total.ns;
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

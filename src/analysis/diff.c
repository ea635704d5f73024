#include "analysis/diff.h"

#include "analysis/breakdown.h"
#include "analysis/diff_noise.h"
#include "analysis/diff_rows.h"
#include "analysis/focus.h"
#include "analysis/ranks.h"
#include "base/clock.h"
#include <math.h>
#include <stdlib.h>

/* A whole run has no spread to go by, and starting a process takes a varying time. */
#define RUN_JITTER_NS (100 * MS_NS)
/* Copies and idle time may be tiny, so they must also grow by this part of the limit on a step.
 * Idle time has the higher bar since it follows the load on the host. */
#define COPIES_PART_OF_LIMIT 0.1
#define IDLE_PART_OF_LIMIT 0.5
/* A row explains a failure if it holds this part of the growth. */
#define EXPLAINING_PART 0.2
#define UNLIKE_STEPS_RATIO 1.5
/* The same launches in this many times fewer steps are no longer taken for more work in each. */
#define JOINED_STEPS_RATIO 2.5
#define SAME_WORK_RATIO 1.1

bool change_is_comparable(const struct change *change) {
    return change->old.known && change->new.known;
}

double change_growth_ns(const struct change *change) {
    return change->new.ns - change->old.ns;
}

const struct change *diff_overall(const struct diff *diff, enum change_kind kind) {
    for (size_t i = 0; i < diff->count && diff->changes[i].kind <= kind; i++) {
        if (diff->changes[i].kind == kind && change_is_comparable(&diff->changes[i])) {
            return &diff->changes[i];
        }
    }
    return NULL;
}

static bool is_apart(double ratio, double least) {
    return ratio >= least || ratio * least <= 1;
}

static double launches_a_step(const struct profile *profile) {
    return (double)launches_in_steps(&profile->launches).calls / (double)profile->steps.count;
}

/* Steps are found at a program's waits. So a wait in each layer makes many short steps of the same
 * work, and they must not pass for faster ones. Nor must waiting less often fail for longer ones.
 */
static void choose_basis(struct diff *diff, const struct profile *old, const struct profile *new) {
    if (old->steps.count == 0 || new->steps.count == 0) {
        diff->basis = BY_RUNS_WITHOUT_STEPS;
        return;
    }
    double size_ratio = launches_a_step(new) / fmax(1, launches_a_step(old));
    double count_ratio = (double)mean_process_steps(new) / fmax(1, (double)mean_process_steps(old));
    diff->unlike_steps = (steps_were_found(&old->steps) || steps_were_found(&new->steps)) &&
                         is_apart(size_ratio, UNLIKE_STEPS_RATIO) &&
                         is_apart(count_ratio, SAME_WORK_RATIO);
    bool cut_anew = diff->unlike_steps &&
                    (count_ratio >= UNLIKE_STEPS_RATIO || count_ratio * JOINED_STEPS_RATIO <= 1) &&
                    !is_apart(size_ratio * count_ratio, SAME_WORK_RATIO);
    diff->basis = cut_anew ? BY_RUNS_WITH_UNLIKE_STEPS : BY_STEPS;
}

/* A few very long steps can hide any change in the mean. */
static void add_median(struct diff *diff, const struct run runs[2], struct pool *pool) {
    const struct histogram *walls[] = {runs[0].profile->steps.wall, runs[1].profile->steps.wall};
    struct amount medians[2];
    for (size_t side = 0; side < 2; side++) {
        uint64_t ns = 0;
        if (!walls[side] || !histogram_percentile(walls[side], 50, &ns)) {
            return;
        }
        medians[side] = (struct amount){.present = true, .known = true, .ns = (double)ns};
    }
    diff_add(diff, CHANGE_STEP_MEDIAN, runs, medians, pool)->noise =
        !noise_medians_differ(walls[0], runs[0].processes, walls[1], runs[1].processes);
}

static void add_overall(struct diff *diff, const struct run runs[2], struct pool *pool) {
    bool per_step = diff->basis == BY_STEPS;
    if (runs[0].wall.known && runs[1].wall.known) {
        struct change *change =
            diff_add(diff, CHANGE_WALL, runs, (struct amount[]){runs[0].wall, runs[1].wall}, pool);
        change->noise |= !per_step && fabs(change_growth_ns(change)) < RUN_JITTER_NS;
        if (per_step) {
            add_median(diff, runs, pool);
        }
    }
    diff_add(diff, CHANGE_GPU, runs, (struct amount[]){runs[0].gpu, runs[1].gpu}, pool);
    if (runs[0].copies.known && runs[1].copies.known && runs[0].copies.ns + runs[1].copies.ns > 0) {
        diff_add(diff, CHANGE_COPIES, runs, (struct amount[]){runs[0].copies, runs[1].copies},
                 pool);
    }
    if (runs[0].idle.known && runs[1].idle.known) {
        diff_add(diff, CHANGE_IDLE, runs, (struct amount[]){runs[0].idle, runs[1].idle}, pool);
    }
}

static bool is_same_finding(const struct profile_finding *a, const struct profile_finding *b,
                            bool by_line) {
    return by_line ? strcmp(stack_key(&a->at, 1).text, stack_key(&b->at, 1).text) == 0
                   : strcmp(finding_key(a, false).text, finding_key(b, false).text) == 0;
}

/* An edit moves lines, so a finding whose line had none pairs with one of its kind in its function.
 * An old run without stacks says nothing about what was there. */
static void add_new_findings(struct diff *diff, const struct profile *old,
                             const struct profile *new, struct pool *pool) {
    size_t count =
        old->judged.span_ns > 0 && !diff->region ? lesser(new->finding_count, FINDINGS_SHOWN) : 0;
    bool *taken = pool_alloc(pool, old->finding_count, sizeof *taken);
    bool paired[FINDINGS_SHOWN] = {false};
    for (int by_line = 1; by_line >= 0; by_line--) {
        for (size_t i = 0; i < count; i++) {
            for (size_t j = 0; j < old->finding_count && !paired[i]; j++) {
                paired[i] = (by_line || !taken[j]) &&
                            is_same_finding(new->findings[i], old->findings[j], by_line);
                taken[j] |= paired[i];
            }
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (!paired[i]) {
            diff->new_findings[diff->new_finding_count++] = new->findings[i];
        }
    }
}

static int compare_changes(const void *left, const void *right) {
    const struct change *a = left;
    const struct change *b = right;
    if (a->kind != b->kind) {
        return a->kind > b->kind ? 1 : -1;
    }
    if (a->outside_steps != b->outside_steps) {
        return a->outside_steps ? 1 : -1;
    }
    if (fabs(change_growth_ns(a)) != fabs(change_growth_ns(b))) {
        return fabs(change_growth_ns(a)) < fabs(change_growth_ns(b)) ? 1 : -1;
    }
    size_t a_index = a->kernel ? a->kernel->index : a->region ? a->region->index : 0;
    size_t b_index = b->kernel ? b->kernel->index : b->region ? b->region->index : 0;
    return (a_index > b_index) - (a_index < b_index);
}

struct diff diff_profiles(const struct profile *old, const struct profile *new, const char *region,
                          struct pool *pool) {
    struct diff diff = {.region = region};
    struct run runs[] = {{.profile = old}, {.profile = new}};
    choose_basis(&diff, old, new);
    diff_measure(runs, diff.basis == BY_STEPS, region, pool);
    add_overall(&diff, runs, pool);
    diff_add_kernels(&diff, runs, pool);
    diff_add_regions(&diff, runs, pool);
    add_new_findings(&diff, old, new, pool);
    qsort(diff.changes, diff.count, sizeof *diff.changes, compare_changes);
    return diff;
}

static double growth_of(const struct diff *diff, enum change_kind kind) {
    const struct change *change = diff_overall(diff, kind);
    return change ? change_growth_ns(change) : 0;
}

static bool is_over_limit(const struct diff *diff, const struct change *change, double limit) {
    const struct change *wall = diff_overall(diff, CHANGE_WALL);
    double wall_ns = wall ? wall->old.ns : 0;
    double growth_ns = change_growth_ns(change);
    double least_ns = 0;
    if (change->kind == CHANGE_STEP_MEDIAN && wall && !wall->noise) {
        return false; /* the median is known only roughly, so a clear mean decides */
    }
    if (change->kind == CHANGE_COPIES) {
        /* A copy that took a kernel's place is no loss. */
        growth_ns += fmin(0, growth_of(diff, CHANGE_GPU));
        least_ns = COPIES_PART_OF_LIMIT * wall_ns;
    } else if (change->kind == CHANGE_IDLE) {
        /* Nor is the idle time that faster kernels leave. */
        growth_ns = fmin(growth_ns, growth_of(diff, CHANGE_WALL));
        least_ns = IDLE_PART_OF_LIMIT * wall_ns;
    } else if (change->kind == CHANGE_GPU) {
        growth_ns += fmin(0, growth_of(diff, CHANGE_COPIES));
    }
    double base_ns = fmax(change->old.ns, least_ns);
    return change_is_comparable(change) && base_ns > 0 && growth_ns > base_ns * limit * (1 + 1e-9);
}

/* A kernel that appeared may only be one that went, renamed, fused or split. So it explains no more
 * than the time by which all that appeared exceeds all that went. */
static void mark_explanations(struct diff *diff, enum change_kind kind, double growth_ns) {
    double unpaired_ns = 0;
    for (const struct change *row = diff->changes; row < diff->changes + diff->count; row++) {
        if (row->kind == kind && !row->outside_steps && row->old.present != row->new.present) {
            unpaired_ns += change_growth_ns(row);
        }
    }
    struct pool pool = {0};
    struct lookup above = {0};
    for (struct change *row = diff->changes; row < diff->changes + diff->count; row++) {
        double own_ns = fmin(change_growth_ns(row), row->old.present ? INFINITY : unpaired_ns);
        if (row->kind == kind && !row->outside_steps && !row->noise && growth_ns > 0 &&
            own_ns >= EXPLAINING_PART * growth_ns) {
            row->explains = true;
            *lookup_place(&above, &pool, row->region ? row->region->parent : NULL, NULL, NULL) =
                row;
        }
    }
    /* Where a child explains the growth, its parent adds nothing. */
    for (struct change *row = diff->changes; row < diff->changes + diff->count; row++) {
        if (row->kind == kind && row->region && row->explains) {
            bool is_the_figure =
                diff->region && !region_is_within(row->region->parent, diff->region);
            row->explains =
                !is_the_figure && !*lookup_place(&above, &pool, row->region, NULL, NULL);
        }
    }
    pool_release(&pool);
}

size_t diff_judge(struct diff *diff, double limit_percent) {
    size_t failures = 0;
    double growth_ns = 0;
    for (struct change *change = diff->changes;
         change < diff->changes + diff->count && change->kind <= CHANGE_IDLE; change++) {
        bool over = is_over_limit(diff, change, limit_percent / 100);
        change->fails = over && !change->noise;
        change->doubtful = over && change->noise;
        failures += change->fails;
        growth_ns = change->fails ? fmax(growth_ns, change_growth_ns(change)) : growth_ns;
    }
    mark_explanations(diff, CHANGE_KERNEL, growth_ns);
    mark_explanations(diff, CHANGE_REGION_GPU, growth_ns);
    /* A region that waits for slower kernels takes longer too, but is not to blame. */
    if (!diff->region && growth_of(diff, CHANGE_GPU) < growth_ns / 2) {
        mark_explanations(diff, CHANGE_REGION_WALL, growth_ns);
    }
    return failures;
}

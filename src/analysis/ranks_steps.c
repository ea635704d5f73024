#include "analysis/ranks_steps.h"

#include "profile/fields.h"
#include <math.h>

/* A stall costs a step, and so many times what the last rank costs in three buckets out of four.
 * Lateness that comes more often than that is a habit, or the ranks' turns. */
#define STALL_RATIO 8
#define LOCKSTEP_PART 0.02
#define FEWEST_BUCKETS 3

const struct member_bucket *aligned_bucket(const struct aligned *aligned, size_t bucket,
                                           size_t rank) {
    return aligned->buckets[bucket * aligned->ranks + rank];
}

struct aligned aligned_of(const struct group *group, struct pool *pool) {
    const struct profile_member *first = group->peers[0]->member;
    struct aligned aligned = {
        .buckets = pool_alloc(pool, first->history_count * group->count, sizeof(void *)),
        .ranks = group->count};
    size_t *next = pool_alloc(pool, group->count, sizeof *next);
    for (size_t i = 0; i < first->history_count; i++) {
        const struct member_bucket *wanted = &first->history[i];
        bool in_all = wanted->steps > 0;
        for (size_t rank = 0; in_all && rank < group->count; rank++) {
            const struct profile_member *member = group->peers[rank]->member;
            while (next[rank] < member->history_count &&
                   member->history[next[rank]].first_step < wanted->first_step) {
                next[rank]++;
            }
            const struct member_bucket *bucket =
                next[rank] < member->history_count ? &member->history[next[rank]] : NULL;
            in_all = bucket && bucket->first_step == wanted->first_step &&
                     bucket->steps == wanted->steps;
            aligned.buckets[aligned.count * group->count + rank] = bucket;
        }
        aligned.count += in_all;
    }
    return aligned;
}

bool aligned_lengths_agree(const struct aligned *aligned) {
    double sum_ns = 0;
    double apart_ns = 0;
    for (size_t i = 0; i < aligned->count; i++) {
        uint64_t least_ns = UINT64_MAX;
        uint64_t most_ns = 0;
        for (size_t rank = 0; rank < aligned->ranks; rank++) {
            least_ns = lesser(least_ns, aligned_bucket(aligned, i, rank)->wall_ns);
            most_ns = greater(most_ns, aligned_bucket(aligned, i, rank)->wall_ns);
        }
        sum_ns += (double)most_ns;
        apart_ns += (double)(most_ns - least_ns);
    }
    return apart_ns < LOCKSTEP_PART * sum_ns;
}

/* The figures by which ranks are compared. In each, the rank that is late has the highest. */
static double compute_of(const struct member_bucket *bucket) {
    return (double)bucket->compute_ns;
}

static double lead_of(const struct member_bucket *bucket) {
    return -(double)bucket->collective_ns;
}

static double sampled_lead_of(const struct member_bucket *bucket) {
    return -(double)bucket->sample_ns;
}

/* One rank's excess over the group's median, per step, in each bucket. */
struct series {
    const struct aligned *aligned;
    double *excess_ns;
    double usual_ns; /* the median of those */
    double step_ns;
};

static double steps_in(const struct series *series, size_t bucket) {
    return (double)aligned_bucket(series->aligned, bucket, 0)->steps;
}

/* The time that the rank lost in that bucket, beyond what it usually does. */
static double lost_ns(const struct series *series, size_t bucket) {
    return (series->excess_ns[bucket] - series->usual_ns) * steps_in(series, bucket);
}

/* Replaces them in the series by the usual excess. */
static struct stalls take_stalls(const struct series *series, double least_ns) {
    struct stalls stalls = {0};
    for (size_t i = 0; i < series->aligned->count; i++) {
        const struct member_bucket *bucket = aligned_bucket(series->aligned, i, 0);
        double ns = lost_ns(series, i);
        /* Without a long step among them, all of the bucket's steps were a little slower. */
        if (ns < least_ns || (double)bucket->max_ns < 2 * series->step_ns) {
            continue;
        }
        series->excess_ns[i] = series->usual_ns;
        stalls.count++;
        stalls.sum_ns += ns;
        if (ns > stalls.longest_ns) {
            stalls.longest_ns = ns;
            stalls.first_step = bucket->first_step;
            stalls.steps = bucket->steps;
        }
    }
    return stalls;
}

static double all_steps(const struct aligned *aligned) {
    double steps = 0;
    for (size_t i = 0; i < aligned->count; i++) {
        steps += (double)aligned_bucket(aligned, i, 0)->steps;
    }
    return fmax(1, steps);
}

static double mean_excess_ns(const struct series *series) {
    double sum_ns = 0;
    for (size_t i = 0; i < series->aligned->count; i++) {
        sum_ns += steps_in(series, i) * series->excess_ns[i];
    }
    return sum_ns / all_steps(series->aligned);
}

static double standard_error_ns(const struct series *series) {
    double count = (double)series->aligned->count;
    double mean_ns = mean_excess_ns(series);
    double squares = 0;
    for (size_t i = 0; i < series->aligned->count; i++) {
        squares += pow(steps_in(series, i) * (series->excess_ns[i] - mean_ns), 2);
    }
    return sqrt(squares * count / (count - 1)) / all_steps(series->aligned);
}

static double part_of_steps_over(const struct series *series, double least_ns) {
    double steps = 0;
    for (size_t i = 0; i < series->aligned->count; i++) {
        steps += series->excess_ns[i] > least_ns ? steps_in(series, i) : 0;
    }
    return steps / all_steps(series->aligned);
}

/* One for each of the group's ranks. */
static struct series *series_of(const struct group *group, const struct aligned *aligned,
                                double (*value)(const struct member_bucket *), struct pool *pool) {
    struct series *all = pool_alloc(pool, group->count, sizeof *all);
    double *medians_ns = pool_alloc(pool, aligned->count, sizeof(double));
    double *scratch = pool_alloc(pool, aligned->count, sizeof(double));
    for (size_t i = 0; i < aligned->count; i++) {
        for (size_t rank = 0; rank < group->count; rank++) {
            group->values[rank] = value(aligned_bucket(aligned, i, rank));
        }
        medians_ns[i] = median_of(group->values, group->count);
        scratch[i] = (double)aligned_bucket(aligned, i, 0)->wall_ns;
    }
    double step_ns = fmax(1, median_of(scratch, aligned->count));
    for (size_t rank = 0; rank < group->count; rank++) {
        double *excess_ns = pool_alloc(pool, aligned->count, sizeof(double));
        for (size_t i = 0; i < aligned->count; i++) {
            scratch[i] = excess_ns[i] = value(aligned_bucket(aligned, i, rank)) - medians_ns[i];
        }
        all[rank] =
            (struct series){aligned, excess_ns, median_of(scratch, aligned->count), step_ns};
    }
    return all;
}

static double least_stall_ns(const struct series *all, struct pool *pool) {
    const struct aligned *aligned = all->aligned;
    double *worst_ns = pool_alloc(pool, aligned->count, sizeof(double));
    for (size_t i = 0; i < aligned->count; i++) {
        for (size_t rank = 0; rank < aligned->ranks; rank++) {
            worst_ns[i] = fmax(worst_ns[i], lost_ns(&all[rank], i));
        }
    }
    return all->step_ns + STALL_RATIO * quantile_of(worst_ns, aligned->count, 0.75);
}

static void compare_measure(const struct group *group, const struct aligned *aligned,
                            enum measure measure, struct pool *pool) {
    struct series *all =
        series_of(group, aligned, measure == MEASURE_GPU ? compute_of : lead_of, pool);
    /* A wide bucket's mean doesn't show in how many of its steps a rank was late. */
    struct series *single_steps =
        measure == MEASURE_GPU ? all : series_of(group, aligned, sampled_lead_of, pool);
    double least_ns = least_stall_ns(all, pool);
    /* Where kernels are estimated, one step's sum may be off by as much as a stall. */
    for (size_t rank = 0; measure == MEASURE_GPU && rank < group->count; rank++) {
        least_ns = group->peers[rank]->member->launches.estimated > 0 ? INFINITY : least_ns;
    }
    for (size_t rank = 0; rank < group->count; rank++) {
        struct peer *peer = group->peers[rank];
        struct stalls stalls = take_stalls(&all[rank], least_ns);
        double late_ns = mean_excess_ns(&all[rank]);
        if (late_ns >= RANKS_LEAST_PART * all->step_ns) {
            peer->late_part = part_of_steps_over(&single_steps[rank], late_ns / 4);
        }
        peer->errors_ns[measure] = fmax(peer->errors_ns[measure], standard_error_ns(&all[rank]));
        peer->values_ns[measure] -= stalls.sum_ns / fmax(1, (double)peer->member->work.steps);
        peer->stalls = stalls.sum_ns > peer->stalls.sum_ns ? stalls : peer->stalls;
    }
}

/* The standard error of the rank's mean time in collectives. */
static double collective_error_ns(const struct profile_member *member) {
    double count = (double)member->history_count;
    double sum_ns = 0;
    double squares = 0;
    for (size_t i = 0; i < member->history_count; i++) {
        sum_ns += (double)member->history[i].collective_ns;
        squares += pow((double)member->history[i].collective_ns, 2);
    }
    return count > 1 ? sqrt(fmax(0, squares - sum_ns * sum_ns / count) / (count - 1) / count) : 0;
}

void aligned_compare(const struct group *group, const struct aligned *aligned, struct pool *pool) {
    if (aligned->count >= FEWEST_BUCKETS) {
        compare_measure(group, aligned, MEASURE_GPU, pool);
        compare_measure(group, aligned, MEASURE_LEAD, pool);
        return;
    }
    /* A few long waits, as for one rank's validation, must not make that rank slow throughout. */
    double error_ns = 0;
    for (size_t rank = 0; rank < group->count; rank++) {
        error_ns = fmax(error_ns, collective_error_ns(group->peers[rank]->member));
    }
    for (size_t rank = 0; rank < group->count; rank++) {
        double *own_ns = &group->peers[rank]->errors_ns[MEASURE_LEAD];
        *own_ns = fmax(*own_ns, error_ns);
    }
}

void aligned_find_stalls(const struct group *group, const struct aligned *aligned,
                         struct pool *pool) {
    if (aligned->count < FEWEST_BUCKETS) {
        return;
    }
    struct series *all = series_of(group, aligned, lead_of, pool);
    double least_ns = least_stall_ns(all, pool);
    for (size_t rank = 0; rank < group->count; rank++) {
        struct peer *peer = group->peers[rank];
        peer->stalls = peer->stalls.count > 0 ? peer->stalls : take_stalls(&all[rank], least_ns);
    }
}

/* Sums over the steps, of the mean rank's time in collectives and of the shortest rank's. */
struct collective_sums {
    double mean_ns;
    double least_ns;
};

static struct collective_sums collective_sums(const struct aligned *aligned, size_t offset) {
    struct collective_sums sums = {0};
    for (size_t i = 0; i < aligned->count; i++) {
        double steps = (double)aligned_bucket(aligned, i, 0)->steps;
        double least_ns = INFINITY;
        for (size_t rank = 0; rank < aligned->ranks; rank++) {
            double ns = (double)FIELD_AT(uint64_t, aligned_bucket(aligned, i, rank), offset);
            least_ns = fmin(least_ns, ns);
            sums.mean_ns += steps * ns / (double)aligned->ranks;
        }
        sums.least_ns += steps * least_ns;
    }
    return sums;
}

/* The last rank to arrive spends in a collective only what the transfer takes. A wide bucket's mean
 * evens out ranks that take turns, which its one sampled step shows. Where the sampled steps'
 * collectives were shorter than most, their transfers are scaled up to match. */
double aligned_waiting_ns(const struct aligned *aligned) {
    struct collective_sums all =
        collective_sums(aligned, offsetof(struct member_bucket, collective_ns));
    struct collective_sums sampled =
        collective_sums(aligned, offsetof(struct member_bucket, sample_ns));
    double transfer_ns = all.least_ns;
    if (sampled.mean_ns > 0) {
        transfer_ns = fmin(transfer_ns, sampled.least_ns * fmax(1, all.mean_ns / sampled.mean_ns));
    }
    return (all.mean_ns - transfer_ns) / all_steps(aligned);
}

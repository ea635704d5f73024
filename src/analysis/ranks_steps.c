#include "analysis/ranks_steps.h"

#include <math.h>

/* A stall lies this many median deviations above the rank's usual bucket. */
#define STALL_DEVIATIONS 10
/* In more than this part of the buckets, it is the rank's habit and no stall. */
#define STALL_MOST_PART 0.2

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

static double value_in(const struct member_bucket *bucket, enum measure measure) {
    return measure == MEASURE_GPU ? (double)bucket->compute_ns : -(double)bucket->collective_ns;
}

/* One rank's excess over the group's median, per step, in each bucket. */
struct series {
    const struct aligned *aligned;
    double *excess_ns;
    double *scratch;
    double step_ns;
};

static double steps_in(const struct series *series, size_t bucket) {
    return (double)aligned_bucket(series->aligned, bucket, 0)->steps;
}

/* Replaces them in the series by the usual excess. */
static struct stalls take_stalls(const struct series *series) {
    size_t count = series->aligned->count;
    double usual_ns =
        median_of(memcpy(series->scratch, series->excess_ns, count * sizeof(double)), count);
    for (size_t i = 0; i < count; i++) {
        series->scratch[i] = fabs(series->excess_ns[i] - usual_ns);
    }
    double least_ns = STALL_DEVIATIONS * median_of(series->scratch, count);
    struct stalls stalls = {0};
    for (size_t i = 0; i < count; i++) {
        double over_ns = series->excess_ns[i] - usual_ns;
        double sum_ns = over_ns * steps_in(series, i);
        series->scratch[i] = series->excess_ns[i];
        if (over_ns > least_ns && sum_ns >= series->step_ns) {
            series->scratch[i] = usual_ns;
            stalls.count++;
            stalls.sum_ns += sum_ns;
            if (sum_ns > stalls.longest_ns) {
                stalls.longest_ns = sum_ns;
                stalls.first_step = aligned_bucket(series->aligned, i, 0)->first_step;
                stalls.steps = aligned_bucket(series->aligned, i, 0)->steps;
            }
        }
    }
    if (stalls.count > 1 && (double)stalls.count > STALL_MOST_PART * (double)count) {
        return (struct stalls){0};
    }
    memcpy(series->excess_ns, series->scratch, count * sizeof(double));
    return stalls;
}

static void describe_series(const struct series *series, struct peer *peer, enum measure measure) {
    size_t count = series->aligned->count;
    double steps = 0;
    double late_steps = 0;
    double sum_ns = 0;
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        steps += steps_in(series, i);
        sum_ns += steps_in(series, i) * series->excess_ns[i];
    }
    for (size_t i = 0; i < count; i++) {
        squares += pow(steps_in(series, i) * (series->excess_ns[i] - sum_ns / steps), 2);
        late_steps += series->excess_ns[i] > sum_ns / steps / 4 ? steps_in(series, i) : 0;
    }
    peer->errors_ns[measure] =
        fmax(peer->errors_ns[measure], sqrt(squares * (double)count / (double)(count - 1)) / steps);
    if (sum_ns / steps >= RANKS_LEAST_PART * series->step_ns) {
        peer->late_part = fmax(peer->late_part, late_steps / steps);
    }
}

static void compare_measure(const struct group *group, struct series *series, enum measure measure,
                            double *medians_ns) {
    const struct aligned *aligned = series->aligned;
    for (size_t i = 0; i < aligned->count; i++) {
        for (size_t rank = 0; rank < group->count; rank++) {
            group->values[rank] = value_in(aligned_bucket(aligned, i, rank), measure);
        }
        medians_ns[i] = median_of(group->values, group->count);
    }
    bool estimated = false;
    for (size_t rank = 0; rank < group->count; rank++) {
        estimated |= group->peers[rank]->member->launches.estimated > 0;
    }
    for (size_t rank = 0; rank < group->count; rank++) {
        struct peer *peer = group->peers[rank];
        for (size_t i = 0; i < aligned->count; i++) {
            series->excess_ns[i] =
                value_in(aligned_bucket(aligned, i, rank), measure) - medians_ns[i];
        }
        /* Where kernels are estimated, one step's sum may be off by as much as a stall. */
        struct stalls stalls =
            measure == MEASURE_GPU && estimated ? (struct stalls){0} : take_stalls(series);
        describe_series(series, peer, measure);
        peer->values_ns[measure] -= stalls.sum_ns / fmax(1, (double)peer->member->work.steps);
        peer->stalls = stalls.sum_ns > peer->stalls.sum_ns ? stalls : peer->stalls;
    }
}

void aligned_compare(const struct group *group, const struct aligned *aligned, struct pool *pool) {
    if (aligned->count < 3) {
        return;
    }
    double *medians_ns = pool_alloc(pool, aligned->count, sizeof(double));
    struct series series = {aligned, pool_alloc(pool, aligned->count, sizeof(double)),
                            pool_alloc(pool, aligned->count, sizeof(double)), 0};
    for (size_t i = 0; i < aligned->count; i++) {
        series.scratch[i] = (double)aligned_bucket(aligned, i, 0)->wall_ns;
    }
    series.step_ns = fmax(1, median_of(series.scratch, aligned->count));
    compare_measure(group, &series, MEASURE_GPU, medians_ns);
    compare_measure(group, &series, MEASURE_LEAD, medians_ns);
}

/* A wide bucket's mean evens out ranks that take turns, which its one sampled step shows. The
 * samples give the share of the collectives' time, and the means give that time. */
double aligned_waiting_ns(const struct aligned *aligned) {
    double steps = 0;
    double all_ns[2] = {0};
    double least_ns[2] = {0};
    for (size_t i = 0; i < aligned->count; i++) {
        double weight = (double)aligned_bucket(aligned, i, 0)->steps;
        steps += weight;
        for (size_t sampled = 0; sampled < 2; sampled++) {
            double shortest_ns = INFINITY;
            for (size_t rank = 0; rank < aligned->ranks; rank++) {
                const struct member_bucket *bucket = aligned_bucket(aligned, i, rank);
                double ns = (double)(sampled ? bucket->sample_ns : bucket->collective_ns);
                shortest_ns = fmin(shortest_ns, ns);
                all_ns[sampled] += weight * ns / (double)aligned->ranks;
            }
            least_ns[sampled] += weight * shortest_ns;
        }
    }
    double by_samples_ns = all_ns[1] > 0 ? all_ns[0] * (1 - least_ns[1] / all_ns[1]) : 0;
    return fmax(all_ns[0] - least_ns[0], by_samples_ns) / fmax(1, steps);
}

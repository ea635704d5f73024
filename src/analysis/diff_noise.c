#include "analysis/diff_noise.h"

#include <math.h>

#define MIN_MEDIAN_VALUES 8
#define NOISE_ERRORS 3

static double mean_ns(const struct histogram *histogram) {
    return (double)LOAD(histogram->sum_ns) / (double)LOAD(histogram->count);
}

static bool has_buckets(const struct histogram *histogram, double least_values) {
    return histogram && LOAD(histogram->unplaced) == 0 &&
           (double)LOAD(histogram->count) >= least_values;
}

double noise_deviation_ns(const struct histogram *histogram) {
    if (!histogram || LOAD(histogram->count) < 2) {
        return 0;
    }
    double count = (double)LOAD(histogram->count);
    double mean = mean_ns(histogram);
    double low = (double)LOAD(histogram->min_ns);
    double high = (double)LOAD(histogram->max_ns);
    /* The most that values between these bounds can vary. */
    double limit = fmax(0, (high - mean) * (mean - low));
    double variance = (high - low) * (high - low) / 16;
    if (has_buckets(histogram, 0)) {
        variance = 0;
        for (unsigned bucket = histogram_bucket(LOAD(histogram->min_ns));
             bucket <= histogram_bucket(LOAD(histogram->max_ns)); bucket++) {
            double middle = (double)(histogram_bucket_floor_ns(bucket) +
                                     histogram_bucket_floor_ns(bucket + 1)) /
                            2;
            double deviation = fmin(high, fmax(low, middle)) - mean;
            variance +=
                (double)histogram_bucket_count(histogram, bucket) * deviation * deviation / count;
        }
    }
    return sqrt(fmin(variance, limit) * count / (count - 1));
}

/* Student's test. It pools the spreads: an unchanged program has the same in both runs, even if the
 * shorter run ended before its first checkpoint. */
double noise_limit_ns(struct spread a, struct spread b, double error_ns) {
    double freedom = fmax(1, a.steps + b.steps - 2);
    double variance = ((a.steps - 1) * a.deviation_ns * a.deviation_ns +
                       (b.steps - 1) * b.deviation_ns * b.deviation_ns) /
                      freedom;
    /* Close to the t distribution's quantile: few steps tell their own spread poorly. */
    double errors = NOISE_ERRORS * (1 + 2.5 / freedom + 6 / (freedom * freedom));
    return hypot(errors * sqrt(variance * (1 / a.steps + 1 / b.steps)), NOISE_ERRORS * error_ns);
}

static uint64_t percentile_ns(const struct histogram *histogram, double percent) {
    uint64_t ns = 0;
    histogram_percentile(histogram, (unsigned)fmin(100, fmax(1, percent)), &ns);
    return ns;
}

/* The true median lies within sqrt(n) places of the middle, 19 times in 20. */
static bool median_below(const struct histogram *a, double a_copies, const struct histogram *b,
                         double b_copies) {
    double a_reach = 100 / sqrt((double)LOAD(a->count) / a_copies);
    double b_reach = 100 / sqrt((double)LOAD(b->count) / b_copies);
    return percentile_ns(a, ceil(50 + a_reach)) < percentile_ns(b, 50 - b_reach);
}

bool noise_medians_differ(const struct histogram *a, double a_copies, const struct histogram *b,
                          double b_copies) {
    return has_buckets(a, MIN_MEDIAN_VALUES * a_copies) &&
           has_buckets(b, MIN_MEDIAN_VALUES * b_copies) &&
           (median_below(a, a_copies, b, b_copies) || median_below(b, b_copies, a, a_copies));
}

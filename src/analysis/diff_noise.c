#include "analysis/diff_noise.h"

#include <math.h>

#define MIN_MEDIAN_VALUES 8
#define MIN_DECILE_VALUES 20

static double mean_ns(const struct histogram *histogram) {
    return (double)LOAD(histogram->sum_ns) / (double)LOAD(histogram->count);
}

static bool has_buckets(const struct histogram *histogram, double least_values) {
    return histogram && LOAD(histogram->unplaced) == 0 &&
           (double)LOAD(histogram->count) >= least_values;
}

double noise_variance(const struct histogram *histogram) {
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
    return fmin(variance, limit) * count / (count - 1);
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

bool noise_all_deciles_moved(const struct histogram *a, const struct histogram *b) {
    if (!has_buckets(a, MIN_DECILE_VALUES) || !has_buckets(b, MIN_DECILE_VALUES)) {
        return false;
    }
    double shift = mean_ns(b) / fmax(1, mean_ns(a)) - 1;
    for (unsigned percent = 10; percent < 100; percent += 10) {
        double moved =
            (double)percentile_ns(b, percent) / fmax(1, (double)percentile_ns(a, percent)) - 1;
        if (shift == 0 || moved / shift < 0.75) {
            return false;
        }
    }
    return true;
}

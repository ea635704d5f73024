/* How far two runs may differ by chance, from the spread between their steps. */
#ifndef ANALYSIS_DIFF_NOISE_H
#define ANALYSIS_DIFF_NOISE_H

#include "profile/histogram.h"

struct spread {
    double deviation_ns; /* the standard deviation between the steps */
    double steps;
};

/* The standard deviation of one value. A NULL histogram has none. */
double noise_deviation_ns(const struct histogram *histogram);

/* The most that chance puts between two runs' means, about 999 times in 1,000. `error_ns` is a
 * further standard error, such as that of an estimate. */
double noise_limit_ns(struct spread a, struct spread b, double error_ns);

/* Whether the medians' confidence intervals are apart. `copies` values count as one. */
bool noise_medians_differ(const struct histogram *a, double a_copies, const struct histogram *b,
                          double b_copies);

#endif

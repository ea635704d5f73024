/* How far a run's figures can be trusted, from the spread of its own calls. */
#ifndef ANALYSIS_DIFF_NOISE_H
#define ANALYSIS_DIFF_NOISE_H

#include "profile/histogram.h"

/* Of one value, in square nanoseconds. A NULL histogram has none. */
double noise_variance(const struct histogram *histogram);

/* Whether the medians' confidence intervals are apart. `copies` values count as one. */
bool noise_medians_differ(const struct histogram *a, double a_copies, const struct histogram *b,
                          double b_copies);

/* Whether every decile moved the way the mean did, and nearly as far. */
bool noise_all_deciles_moved(const struct histogram *a, const struct histogram *b);

#endif

/* Running means of what timed launches took, from which the untimed ones are estimated. For the
 * collector. docs/accuracy.md gives the method. */
#ifndef STATE_ESTIMATE_H
#define STATE_ESTIMATE_H

#include "base/counter.h"
#include <stdbool.h>

/* In nanoseconds. Recent samples weigh more, so that it follows a run that changes. */
struct usual {
    float mean;
    float variance;
    float weight; /* of the samples in the mean; each had 1 when it was new */
    uint8_t samples;
    int8_t surprise; /* 1 or -1 if the latest sample was far above or below the mean */
    uint16_t uses;   /* estimates since the last sample */
    /* In units of `variance`: that of the mean, and the mean's covariance with the sum of the
     * estimates so far. Estimates from one mean share its error, and these two keep count of that.
     */
    float mean_variance;
    float covariance;
};

/* Returns false for a sample so far off that it is taken to stand for itself alone. */
bool usual_learn(struct usual *usual, uint64_t ns);

/* Notes one more estimate. Returns what it adds to the variance of their sum. */
float usual_use(struct usual *usual);

/* What a site keeps for its untimed launches. Any thread may read the variance. */
struct site_estimate {
    struct usual length;
    _Atomic double variance; /* of the sum of the estimates */
};

/* Half of the 95% interval. */
uint64_t estimate_margin_ns(double variance);

#endif

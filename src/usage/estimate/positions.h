/* What timed launches have shown about each position of a loop. For the collector alone. */
#ifndef USAGE_ESTIMATE_POSITIONS_H
#define USAGE_ESTIMATE_POSITIONS_H

#include "usage/calls.h"

/* In nanoseconds. */
struct expectation {
    float mean;
    float variance;
};

/* To the range from -most to most. */
static inline double clamped(double value, double most) {
    return value < -most ? -most : value > most ? most : value;
}

/* A delay is the time from when work could start, with its stream free and its call made, until it
 * did: its dispatch, or a wait for another stream. A wait's is the time from the end of the work to
 * its return. */
void position_learn_length(const struct logged_call *call, uint64_t length_ns);
void position_learn_delay(const struct logged_call *call, uint64_t delay_ns);

/* A wait for an event names no stream. It is known by its position whether the timed work launched
 * before it had all ended when it returned: `overhang_ns` is how much had not. */
void position_learn_overhang(const struct logged_call *wait, uint64_t overhang_ns);
bool position_awaits_all(const struct logged_call *wait);

/* For work that was not timed. The variance is negative if no launch of its kernel has been timed
 * yet. `sum_variance` gets what it adds to the variance of a total. */
struct expectation position_expect_length(const struct logged_call *call, float *sum_variance);
struct expectation position_expect_delay(const struct logged_call *call);

#endif

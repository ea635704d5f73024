/* The steady steps over time, in a fixed number of buckets. */
#ifndef STEPS_HISTORY_H
#define STEPS_HISTORY_H

#include "steps/step.h"

struct bucket {
    uint64_t first_step;
    uint64_t steps;
    uint64_t start_ns;
    uint64_t max_ns;
    uint64_t slow_steps;
    uint64_t usual_ns; /* the other steps' time, without the profiler's cost */
    uint64_t sample_step;
    uint64_t sample_collective_ns;
    union figures sum;
    struct main_parts kernels;
    struct main_parts regions;
};

struct history {
    unsigned shift; /* a new bucket takes 2^shift steps */
    size_t count;
    struct bucket buckets[HISTORY_BUCKETS];
};

void history_add(struct history *history, const struct step *step);

/* For a step that was added lately. */
void history_note_slow(struct history *history, const struct step *step);

#endif

/* A profile's steps. */
#ifndef PROFILE_PARTS_STEPS_H
#define PROFILE_PARTS_STEPS_H

#include "profile/histogram.h"

struct profile_steps {
    uint64_t count; /* what per-step figures are divided by */
    struct histogram *wall;
    bool data_known;
    uint64_t data_ns;
    uint64_t samples;
    uint64_t warmup; /* GPUTIME_WARMUP */
    bool warming_up; /* it has not ended, so nothing was left out yet */
};

#endif

/* A profile's timers and trackers. */
#ifndef PROFILE_PARTS_TIMERS_H
#define PROFILE_PARTS_TIMERS_H

#include "profile/histogram.h"
#include "profile/labels.h"

struct profile_timer {
    const char *name;
    struct histogram *cpu;
    struct histogram *gpu;
    uint64_t gpu_unmeasured; /* intervals that should have a GPU time, and don't */
    uint64_t running;
};

/* One mode of a tracker. */
struct profile_tracker {
    const char *name;
    struct histogram *phases[TRACKER_PHASE_COUNT];
    uint64_t last_ns[TRACKER_PHASE_COUNT];
    uint64_t samples;
    /* Without start-up and the iterations in which another loop ran. */
    uint64_t steady_samples;
    uint64_t steady_ns;
    bool steady_unknown;
    uint64_t done;
    uint64_t total; /* 0 if not given */
    bool eta_known;
    uint64_t eta_ns;
};

#endif

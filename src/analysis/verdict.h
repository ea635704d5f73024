/* What holds a run back, by the rules in docs/conclusion.md. */
#ifndef ANALYSIS_VERDICT_H
#define ANALYSIS_VERDICT_H

#include "profile/profile.h"

enum verdict {
    VERDICT_NONE,
    VERDICT_GPU_BOUND,
    VERDICT_CPU_STARVED,
    VERDICT_LAUNCH_BOUND,
    VERDICT_SYNC_STALLED,
    VERDICT_COPY_BOUND,
    VERDICT_COMMUNICATION_BOUND,
};

struct findings {
    enum verdict verdict;
    struct profile_device devices; /* the sum of those that are measured */
    size_t device_count;
    /* The deepest region that holds a large part of the idle time, or NULL. */
    const struct profile_region *idle_region;
    uint64_t collective_ns;
    enum wait_kind main_wait; /* the kind with most of sync_ns */
    uint64_t main_wait_ns;
    uint64_t run_ns;      /* from first work to last if that is known, else the wall time */
    uint64_t overhead_ns; /* the larger of the CPU's and the GPU's */
};

struct findings verdict_find(const struct profile *profile);

/* Whether the events' own cost is a large part of that kernel's time. */
bool verdict_too_short(const struct profile *profile, const struct profile_kernel *kernel);

#endif

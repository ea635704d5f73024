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
    VERDICT_NO_WORK,
    VERDICT_OTHER_STAGE,
};

/* Such as "Starved by CPU work"; empty for VERDICT_NONE. */
const char *verdict_name(enum verdict verdict);

struct judgement {
    enum verdict verdict;      /* on the busiest device */
    struct profile_device gpu; /* that device, within the steady steps if `of_steps` */
    uint64_t mixed_only_ns;    /* of its busy time, in graphs that both compute and communicate */
    bool of_steps;
    bool can_judge; /* else every verdict is VERDICT_NONE */
    bool in_stages; /* the devices take turns */
    /* With VERDICT_NO_WORK: the same two for the time in which there was work. */
    enum verdict working_verdict;
    struct profile_device working;
    struct profile_device devices; /* the whole run's sum of those that are measured */
    size_t device_count;
    size_t used_count; /* of those, the ones that have a say */
    /* The deepest region that holds a large part of the idle time, or NULL. */
    const struct profile_region *idle_region;
    uint64_t collective_ns;
    uint64_t mixed_ns;        /* in graphs that both compute and communicate, in unknown shares */
    enum wait_kind main_wait; /* the kind with most of sync_ns */
    uint64_t main_wait_ns;
    uint64_t run_ns;      /* from first work to last if that is known, else the wall time */
    uint64_t overhead_ns; /* the larger of the CPU's and the GPU's */
};

struct judgement verdict_find(const struct profile *profile);

/* The verdict on any one of the devices, and the figures that it rests on. A device that was
 * barely used gets VERDICT_NONE. */
enum verdict verdict_of_device(const struct profile *profile, const struct judgement *judgement,
                               const struct profile_device *device, struct profile_device *figures);

/* Whether the events' own cost is a large part of that kernel's time. */
bool verdict_too_short(const struct profile *profile, const struct profile_kernel *kernel);

#endif

/* Counts and times of launches or copies, which many of a profile's rows hold. */
#ifndef PROFILE_PARTS_LAUNCHES_H
#define PROFILE_PARTS_LAUNCHES_H

#include <stdint.h>

struct launches_part {
    uint64_t calls;
    uint64_t known; /* timed or estimated */
    uint64_t gpu_ns;
};

struct launches {
    uint64_t calls;
    uint64_t timed;
    uint64_t launch_ns;
    uint64_t gpu_ns;    /* of the timed and the estimated ones */
    uint64_t estimated; /* left out by the budget */
    uint64_t margin_ns; /* half of gpu_ns's 95% interval */
    struct launches_part outside_steps;
};

struct copies {
    struct launches work;
    uint64_t bytes;
};

#endif

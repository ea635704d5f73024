/* A profile's devices. */
#ifndef PROFILE_PARTS_DEVICES_H
#define PROFILE_PARTS_DEVICES_H

#include "profile/labels.h"
#include "profile/parts/sensors.h"
#include "profile/parts/steps.h"
#include <stdbool.h>
#include <stdint.h>

struct profile_device {
    int index;
    const char *name;
    /* As nvidia-smi prints them. NULL if unknown, and in a merged profile. */
    const char *uuid;
    const char *bus_id;
    bool measured;  /* whether the rest is known */
    bool estimated; /* some of its work was not timed, and is in these at its expected length */
    uint64_t busy_ns;
    uint64_t idle_ns;
    uint64_t copy_only_ns;       /* busy, but with no kernel running */
    uint64_t collective_only_ns; /* NCCL kernels running, and no other kernel */
    uint64_t idle_causes_ns[IDLE_CAUSE_COUNT];
    bool overlap_unknown; /* the file lacks copy_only_ns or collective_only_ns */
    bool causes_unknown;
    struct step_device in_steps;
    struct profile_sensors sensors;
};

#endif

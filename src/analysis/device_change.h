/* What a device's readings say about a change in the speed of a run. */
#ifndef ANALYSIS_DEVICE_CHANGE_H
#define ANALYSIS_DEVICE_CHANGE_H

#include "profile/profile.h"

/* A part of the run, in times like start_ns in profile/parts/steps.h, and its mean step. */
struct run_part {
    uint64_t from_ns;
    uint64_t to_ns;
    uint64_t step_ns;
};

struct device_change {
    const struct profile_device *device; /* NULL if no device's readings explain the change */
    bool by_clock;
    bool in_part; /* the clock moved too little to explain most of it */
    bool by_processes;
    uint64_t clock_mhz[2]; /* before and after */
    uint64_t other_processes[2];
    enum throttle reason; /* for the lower of the two clocks; THROTTLE_COUNT if none was given */
};

/* Looks for a device whose clock or number of other processes moved between the two parts, in the
 * direction that explains why steps got longer or shorter. */
struct device_change device_change_find(const struct profile *profile, struct run_part before,
                                        struct run_part after);

/* False for a device on which the program runs next to nothing, as many ranks do on device 0. */
bool device_matters(const struct profile *profile, const struct profile_device *device);

/* All the readings between two times as one point. It has none if no point lies wholly there. */
struct sensor_point sensors_between(const struct profile_sensors *sensors, uint64_t from_ns,
                                    uint64_t to_ns);

#endif

/* What NVML said about a device over the run. */
#ifndef PROFILE_PARTS_SENSORS_H
#define PROFILE_PARTS_SENSORS_H

#include "profile/labels.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Why the clock was held down, the most particular reason first. */
#define THROTTLES(X)                                       \
    X(THROTTLE_THERMAL, "thermal", "too hot")              \
    X(THROTTLE_POWER_BRAKE, "power_brake", "power brake")  \
    X(THROTTLE_HARDWARE, "hardware", "hardware slowdown")  \
    X(THROTTLE_POWER, "power", "power limit")              \
    X(THROTTLE_SETTING, "setting", "a clock setting")      \
    X(THROTTLE_SYNC, "sync_boost", "tied to a slower GPU") \
    X(THROTTLE_IDLE, "idle", "nothing to run")

#define THROTTLE_CONSTANT(constant, key, words) constant,
enum throttle {
    THROTTLES(THROTTLE_CONSTANT) THROTTLE_COUNT
};
#undef THROTTLE_CONSTANT
extern const struct label throttle_labels[THROTTLE_COUNT];

/* The means of some consecutive readings. A figure that the device refused is 0. */
struct sensor_point {
    uint64_t first_ns; /* the times of the first and last reading, like start_ns in steps.h */
    uint64_t last_ns;
    uint64_t readings;
    uint64_t clock_mhz;
    uint64_t power_mw;
    uint64_t temperature_c;
    uint64_t memory_bytes; /* in use by all processes */
    uint64_t other_processes;
    uint64_t throttled[THROTTLE_COUNT]; /* how many of the readings gave each reason */
    bool processes_known;
    bool throttled_known;
};

struct profile_sensors {
    uint64_t max_clock_mhz;
    uint64_t power_limit_mw;
    uint64_t memory_limit_bytes; /* in use and free */
    struct sensor_point latest;
    struct sensor_point *history;
    size_t point_count; /* 0 without NVML, and in a merged profile */
};

struct shape;
extern const struct shape sensors_shape;

#endif

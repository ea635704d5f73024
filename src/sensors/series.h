/* Each device's readings over the run, in a fixed amount of memory. */
#ifndef SENSORS_SERIES_H
#define SENSORS_SERIES_H

#include "profile/parts/sensors.h"

#define SERIES_POINTS 64

/* For the sensors' thread. The reading's times are on the CPU's clock. A new epoch starts the
 * device's series afresh. */
void series_add(int index, const struct profile_sensors *reading, uint32_t epoch);

/* Any thread. `into->history` must have room for SERIES_POINTS, and gets times since `origin_ns`.
 * Leaves `point_count` at 0 if the device has no readings of that epoch. */
void series_copy(int index, uint32_t epoch, uint64_t origin_ns, struct profile_sensors *into);

bool series_exists(int index);

#endif

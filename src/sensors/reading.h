/* One look at a device through NVML. Any of NVML's calls may block, so all but sensors_load are for
 * the sensors' thread alone. */
#ifndef SENSORS_READING_H
#define SENSORS_READING_H

#include "device/context.h"
#include "profile/parts/sensors.h"

/* Opens the library without calling it. False if there is none. */
bool sensors_load(void);
bool sensors_initialise(void);

/* Fills all but `history` and the times in `latest`. False if NVML told nothing about it. */
bool sensors_read(int index, struct profile_sensors *reading);

#endif

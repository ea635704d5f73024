/* What NVML's readings add to the summary. */
#ifndef REPORT_TEXT_SUMMARY_SENSORS_H
#define REPORT_TEXT_SUMMARY_SENSORS_H

#include "analysis/device_change.h"
#include "report/page.h"

struct device_words {
    char text[256];
};

/* Such as "the GPU's clock fell from 1,980 to 1,700 MHz (power limit)", or "" if the change names
 * no device. */
struct device_words device_change_words(const struct profile *profile,
                                        const struct device_change *change);

/* Such as "device 0, bus 00000000:3B:00.0, GPU-5c89852c-...": enough to find it in nvidia-smi. */
struct device_words device_identity_words(const struct profile_device *device);

/* A sentence each on memory that grows, and on a device that was shared or held down for most of
 * the run. Prints nothing for a healthy one. */
void summary_sensors(const struct profile *profile, struct page *page);

#endif

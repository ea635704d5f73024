/* What a test may ask of the simulated libnvidia-ml.so.1. Any thread.
 *
 * GPUSIM_NVML_FAIL and GPUSIM_NVML_BLOCK list calls that are refused, or never return. NVML numbers
 * its devices in the opposite order to the simulated driver's, as CUDA_VISIBLE_DEVICES can cause.
 */
#ifndef GPUSIM_NVML_H
#define GPUSIM_NVML_H

#include <stdint.h>

struct gpusim_gpu {
    unsigned clock_mhz;
    unsigned power_mw;
    unsigned temperature_c;
    unsigned processes; /* with the caller */
    unsigned long long reasons;
    unsigned long long used_bytes;
    int mig; /* the driver's UUID is then an instance's, which NVML knows as "MIG-..." */
};

#define GPUSIM_NVML_TOTAL_BYTES 80000000000ULL
#define GPUSIM_NVML_HEALTHY ((struct gpusim_gpu){1980, 350000, 60, 1, 0, 10000000000ULL, 0})

/* By the simulated driver's index. */
void gpusim_nvml_set(int device, struct gpusim_gpu state);

/* How often a call has been entered, such as "nvmlInit_v2". */
uint64_t gpusim_nvml_calls(const char *name);

#endif

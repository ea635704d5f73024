/* The part of NVML that the library uses. It is declared here because NVIDIA's nvml.h is not among
 * the headers that a build needs; tests/sensors/layout.c compares the two. */
#ifndef SENSORS_NVML_H
#define SENSORS_NVML_H

#include <stdbool.h>

typedef struct nvmlDevice_st *nvml_device;

enum {
    NVML_OK = 0,
    NVML_LIST_TOO_SHORT = 7,
    NVML_SM_CLOCK = 1,
    NVML_DIE_SENSOR = 0,
    NVML_MIG_ON = 1,
};

/* The bits of `reasons`. */
enum {
    NVML_REASON_IDLE = 0x1,
    NVML_REASON_APPLICATION_CLOCKS = 0x2,
    NVML_REASON_POWER_CAP = 0x4,
    NVML_REASON_HARDWARE = 0x8,
    NVML_REASON_SYNC_BOOST = 0x10,
    NVML_REASON_THERMAL = 0x20,
    NVML_REASON_HARDWARE_THERMAL = 0x40,
    NVML_REASON_POWER_BRAKE = 0x80,
    NVML_REASON_DISPLAY_CLOCKS = 0x100,
};

struct nvml_memory {
    unsigned long long total;
    unsigned long long free;
    unsigned long long used;
};

struct nvmlProcessInfo_v2_st;

/* field, symbol, the symbol in older drivers, parameters */
#define NVML_CALLS(X)                                                                   \
    X(init, nvmlInit_v2, NULL, (void))                                                  \
    X(by_uuid, nvmlDeviceGetHandleByUUID, NULL, (const char *, nvml_device *))          \
    X(by_bus_id, nvmlDeviceGetHandleByPciBusId_v2, NULL, (const char *, nvml_device *)) \
    X(mig_mode, nvmlDeviceGetMigMode, NULL, (nvml_device, unsigned *, unsigned *))      \
    X(clock, nvmlDeviceGetClockInfo, NULL, (nvml_device, unsigned, unsigned *))         \
    X(max_clock, nvmlDeviceGetMaxClockInfo, NULL, (nvml_device, unsigned, unsigned *))  \
    X(reasons, nvmlDeviceGetCurrentClocksEventReasons,                                  \
      "nvmlDeviceGetCurrentClocksThrottleReasons", (nvml_device, unsigned long long *)) \
    X(power, nvmlDeviceGetPowerUsage, NULL, (nvml_device, unsigned *))                  \
    X(power_limit, nvmlDeviceGetEnforcedPowerLimit, NULL, (nvml_device, unsigned *))    \
    X(temperature, nvmlDeviceGetTemperature, NULL, (nvml_device, unsigned, unsigned *)) \
    X(memory, nvmlDeviceGetMemoryInfo, NULL, (nvml_device, struct nvml_memory *))       \
    X(processes, nvmlDeviceGetComputeRunningProcesses_v3,                               \
      "nvmlDeviceGetComputeRunningProcesses_v2",                                        \
      (nvml_device, unsigned *, struct nvmlProcessInfo_v2_st *))

#define NVML_FIELD(field, symbol, older, parameters) unsigned(*field) parameters;
struct nvml {
    NVML_CALLS(NVML_FIELD)
};
#undef NVML_FIELD

#endif

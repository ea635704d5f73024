/* Compiles only if src/sensors/nvml.h agrees with NVIDIA's nvml.h. */
#include "sensors/nvml.h"

/* So that the older calls are declared too. */
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>
#include <stddef.h>

#define SAME(ours, theirs) _Static_assert((long long)(ours) == (long long)(theirs), #ours)

SAME(NVML_OK, NVML_SUCCESS);
SAME(NVML_LIST_TOO_SHORT, NVML_ERROR_INSUFFICIENT_SIZE);
SAME(NVML_SM_CLOCK, NVML_CLOCK_SM);
SAME(NVML_DIE_SENSOR, NVML_TEMPERATURE_GPU);
SAME(NVML_MIG_ON, NVML_DEVICE_MIG_ENABLE);
SAME(NVML_REASON_IDLE, nvmlClocksEventReasonGpuIdle);
SAME(NVML_REASON_APPLICATION_CLOCKS, nvmlClocksEventReasonApplicationsClocksSetting);
SAME(NVML_REASON_POWER_CAP, nvmlClocksEventReasonSwPowerCap);
SAME(NVML_REASON_HARDWARE, nvmlClocksThrottleReasonHwSlowdown);
SAME(NVML_REASON_SYNC_BOOST, nvmlClocksEventReasonSyncBoost);
SAME(NVML_REASON_THERMAL, nvmlClocksEventReasonSwThermalSlowdown);
SAME(NVML_REASON_HARDWARE_THERMAL, nvmlClocksThrottleReasonHwThermalSlowdown);
SAME(NVML_REASON_POWER_BRAKE, nvmlClocksThrottleReasonHwPowerBrakeSlowdown);
SAME(NVML_REASON_DISPLAY_CLOCKS, nvmlClocksEventReasonDisplayClockSetting);

SAME(sizeof(struct nvml_memory), sizeof(nvmlMemory_t));
SAME(offsetof(struct nvml_memory, total), offsetof(nvmlMemory_t, total));
SAME(offsetof(struct nvml_memory, free), offsetof(nvmlMemory_t, free));
SAME(offsetof(struct nvml_memory, used), offsetof(nvmlMemory_t, used));

/* With that struct shown to be alike, each signature must be NVIDIA's. Its enums are unsigned. */
#define nvml_memory nvmlMemory_st
#define SIGNATURE(field, symbol, older, parameters) \
    _Static_assert(__builtin_types_compatible_p(unsigned parameters, __typeof__(symbol)), #symbol);
NVML_CALLS(SIGNATURE)

#define OLDER(newer, older) \
    _Static_assert(__builtin_types_compatible_p(__typeof__(newer), __typeof__(older)), #older)
OLDER(nvmlDeviceGetCurrentClocksEventReasons, nvmlDeviceGetCurrentClocksThrottleReasons);
OLDER(nvmlDeviceGetComputeRunningProcesses_v3, nvmlDeviceGetComputeRunningProcesses_v2);

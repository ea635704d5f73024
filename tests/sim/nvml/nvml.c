/* A libnvidia-ml.so.1 for the simulated driver's devices, with the signatures and results of
 * NVIDIA's nvml.h. */
#include "gpusim_nvml.h"

#include <nvml.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEVICES 8
#define MAX_CLOCK_MHZ 1980
#define MEMORY_CLOCK_MHZ 2619
#define POWER_LIMIT_MW 700000
/* As in a container, the list has the host's process ids. */
#define FIRST_HOST_PID 5000000

struct nvmlDevice_st {
    bool is_set;
    struct gpusim_gpu state;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct nvmlDevice_st gpus[DEVICES];
static _Atomic int users;
static struct call_count {
    const char *name;
    uint64_t count;
} counts[32];

static struct call_count *count_of(const char *name) {
    struct call_count *row = counts;
    while (row->name && strcmp(row->name, name) != 0) {
        row++;
    }
    return row;
}

uint64_t gpusim_nvml_calls(const char *name) {
    pthread_mutex_lock(&lock);
    uint64_t count = count_of(name)->count;
    pthread_mutex_unlock(&lock);
    return count;
}

void gpusim_nvml_set(int device, struct gpusim_gpu state) {
    pthread_mutex_lock(&lock);
    gpus[device] = (struct nvmlDevice_st){true, state};
    pthread_mutex_unlock(&lock);
}

static struct gpusim_gpu state_of(nvmlDevice_t device) {
    pthread_mutex_lock(&lock);
    struct gpusim_gpu state = device->is_set ? device->state : GPUSIM_NVML_HEALTHY;
    pthread_mutex_unlock(&lock);
    return state;
}

static bool is_listed(const char *variable, const char *name) {
    const char *list = getenv(variable);
    return list && strstr(list, name);
}

/* False if the call is to be refused. */
static bool enter(const char *name) {
    pthread_mutex_lock(&lock);
    struct call_count *row = count_of(name);
    *row = (struct call_count){name, row->count + 1};
    pthread_mutex_unlock(&lock);
    while (is_listed("GPUSIM_NVML_BLOCK", name)) {
        pause();
    }
    return !is_listed("GPUSIM_NVML_FAIL", name);
}

#define ENTER(arguments_valid)                  \
    do {                                        \
        if (!enter(__func__)) {                 \
            return NVML_ERROR_NOT_SUPPORTED;    \
        }                                       \
        if (users == 0) {                       \
            return NVML_ERROR_UNINITIALIZED;    \
        }                                       \
        if (!(arguments_valid)) {               \
            return NVML_ERROR_INVALID_ARGUMENT; \
        }                                       \
    } while (0)

/* The state is read first, so that a test may change it as soon as it sees the call counted. */
#define ENTER_DEVICE(arguments_valid)                                          \
    struct gpusim_gpu state = device ? state_of(device) : GPUSIM_NVML_HEALTHY; \
    (void)state;                                                               \
    ENTER(device && (arguments_valid))

nvmlReturn_t nvmlInit_v2(void) {
    if (!enter(__func__)) {
        return NVML_ERROR_DRIVER_NOT_LOADED;
    }
    users++;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown(void) {
    ENTER(true);
    users--;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device) {
    ENTER(device && index < DEVICES);
    *device = &gpus[DEVICES - 1 - index];
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *device) {
    ENTER(uuid && device);
    for (int i = 0; i < DEVICES; i++) {
        char ours[NVML_DEVICE_UUID_V2_BUFFER_SIZE];
        snprintf(ours, sizeof ours, "GPU-67707573-696d-0000-0000-0000000000%02x", i);
        if (strcmp(uuid, ours) == 0 && !state_of(&gpus[i]).mig) {
            *device = &gpus[i];
            return NVML_SUCCESS;
        }
    }
    return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char *pciBusId, nvmlDevice_t *device) {
    ENTER(pciBusId && device);
    for (int i = 0; i < DEVICES; i++) {
        char ours[NVML_DEVICE_PCI_BUS_ID_BUFFER_SIZE];
        snprintf(ours, sizeof ours, NVML_DEVICE_PCI_BUS_ID_FMT, 0, i + 1, 0);
        if (strcasecmp(pciBusId, ours) == 0) {
            *device = &gpus[i];
            return NVML_SUCCESS;
        }
    }
    return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned *currentMode,
                                  unsigned *pendingMode) {
    ENTER_DEVICE(currentMode && pendingMode);
    *currentMode = *pendingMode = state.mig ? NVML_DEVICE_MIG_ENABLE : NVML_DEVICE_MIG_DISABLE;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *clock) {
    ENTER_DEVICE(clock && type < NVML_CLOCK_COUNT);
    *clock = type == NVML_CLOCK_MEM ? MEMORY_CLOCK_MHZ : state.clock_mhz;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *clock) {
    ENTER_DEVICE(clock && type < NVML_CLOCK_COUNT);
    *clock = type == NVML_CLOCK_MEM ? MEMORY_CLOCK_MHZ : MAX_CLOCK_MHZ;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device,
                                                    unsigned long long *clocksEventReasons) {
    ENTER_DEVICE(clocksEventReasons);
    *clocksEventReasons = state.reasons;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned *power) {
    ENTER_DEVICE(power);
    *power = state.power_mw;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t device, unsigned *limit) {
    ENTER_DEVICE(limit);
    *limit = POWER_LIMIT_MW;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensorType,
                                      unsigned *temp) {
    ENTER_DEVICE(temp && sensorType == NVML_TEMPERATURE_GPU);
    *temp = state.temperature_c;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory) {
    ENTER_DEVICE(memory);
    *memory = (nvmlMemory_t){.total = GPUSIM_NVML_TOTAL_BYTES,
                             .free = GPUSIM_NVML_TOTAL_BYTES - state.used_bytes,
                             .used = state.used_bytes};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *infoCount,
                                                     nvmlProcessInfo_t *infos) {
    ENTER_DEVICE(infoCount && (infos || *infoCount == 0));
    unsigned room = *infoCount;
    *infoCount = state.processes;
    if (room < state.processes) {
        return NVML_ERROR_INSUFFICIENT_SIZE;
    }
    for (unsigned i = 0; i < state.processes; i++) {
        infos[i] = (nvmlProcessInfo_t){FIRST_HOST_PID + i, state.used_bytes / state.processes,
                                       0xFFFFFFFF, 0xFFFFFFFF};
    }
    return NVML_SUCCESS;
}

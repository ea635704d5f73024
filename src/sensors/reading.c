#include "sensors/reading.h"

#include "base/hooks.h"
#include "base/symbols.h"
#include "sensors/nvml.h"
#include <dlfcn.h>
#include <string.h>

static struct nvml nvml;

static struct known_device {
    bool asked;
    bool partitioned; /* by MIG: its memory and processes are then mostly other instances' */
    unsigned max_clock_mhz;
    nvml_device handle;
} known[DEVICE_LIMIT];

/* A call that this driver lacks fails like any other. */
#define ANSWERS(field, ...) (nvml.field && nvml.field(__VA_ARGS__) == NVML_OK)

static void *find_either(void *library, const char *symbol, const char *older) {
    void *found = symbols_find(library, symbol);
    return found || !older ? found : symbols_find(library, older);
}

bool sensors_load(void) {
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!library) {
        dlerror();
        return false;
    }
#define FIND(field, symbol, older, parameters) \
    nvml.field = (unsigned(*) parameters)find_either(library, #symbol, older);
    NVML_CALLS(FIND)
#undef FIND
    return nvml.init != NULL;
}

/* NVML counts its users, so the program's own nvmlShutdown leaves it up for us. */
bool sensors_initialise(void) {
    return nvml.init() == NVML_OK;
}

/* Never by index: NVML's numbers ignore CUDA_VISIBLE_DEVICES and CUDA's order. The bus id finds
 * the GPU of a MIG instance, whose UUID is its own. */
static void look_up(struct known_device *ours, const struct device *device) {
    ours->asked = true;
    nvml_device handle = NULL;
    if (!(device->uuid[0] && ANSWERS(by_uuid, device->uuid, &handle)) &&
        !(device->bus_id[0] && ANSWERS(by_bus_id, device->bus_id, &handle))) {
        return;
    }
    unsigned mode;
    unsigned pending_mode;
    unsigned mhz;
    ours->handle = handle;
    ours->partitioned = ANSWERS(mig_mode, handle, &mode, &pending_mode) && mode == NVML_MIG_ON;
    ours->max_clock_mhz = ANSWERS(max_clock, handle, NVML_SM_CLOCK, &mhz) ? mhz : 0;
}

static void read_reasons(nvml_device handle, struct sensor_point *point) {
    static const unsigned long long bits[THROTTLE_COUNT] = {
        [THROTTLE_THERMAL] = NVML_REASON_THERMAL | NVML_REASON_HARDWARE_THERMAL,
        [THROTTLE_POWER_BRAKE] = NVML_REASON_POWER_BRAKE,
        [THROTTLE_HARDWARE] = NVML_REASON_HARDWARE,
        [THROTTLE_POWER] = NVML_REASON_POWER_CAP,
        [THROTTLE_SETTING] = NVML_REASON_APPLICATION_CLOCKS | NVML_REASON_DISPLAY_CLOCKS,
        [THROTTLE_SYNC] = NVML_REASON_SYNC_BOOST,
        [THROTTLE_IDLE] = NVML_REASON_IDLE};
    unsigned long long reasons;
    point->throttled_known = ANSWERS(reasons, handle, &reasons);
    for (size_t reason = 0; point->throttled_known && reason < THROTTLE_COUNT; reason++) {
        point->throttled[reason] = (reasons & bits[reason]) != 0;
    }
}

/* Only the number is asked for. In a container the list has the host's process ids, so ours can't
 * be told by its id; but we hold a context, so we are one of them. */
static void read_processes(nvml_device handle, struct sensor_point *point) {
    if (nvml.processes) {
        unsigned count = 0;
        unsigned result = nvml.processes(handle, &count, NULL);
        point->processes_known = result == NVML_OK || result == NVML_LIST_TOO_SHORT;
        point->other_processes = point->processes_known ? excess(count, 1) : 0;
    }
}

bool sensors_read(int index, struct profile_sensors *reading) {
    struct known_device *ours = &known[index];
    if (!ours->asked) {
        look_up(ours, &devices[index]);
    }
    nvml_device handle = ours->handle;
    if (!handle) {
        return false;
    }
    *reading = (struct profile_sensors){.max_clock_mhz = ours->max_clock_mhz, .latest.readings = 1};
    struct sensor_point *point = &reading->latest;
    unsigned value;
    point->clock_mhz = ANSWERS(clock, handle, NVML_SM_CLOCK, &value) ? value : 0;
    read_reasons(handle, point);
    point->power_mw = ANSWERS(power, handle, &value) ? value : 0;
    point->temperature_c = ANSWERS(temperature, handle, NVML_DIE_SENSOR, &value) ? value : 0;
    reading->power_limit_mw = ANSWERS(power_limit, handle, &value) ? value : 0;
    if (!ours->partitioned) {
        struct nvml_memory memory;
        if (ANSWERS(memory, handle, &memory) && memory.total <= INT64_MAX &&
            memory.used <= memory.total) {
            point->memory_bytes = memory.used;
            reading->memory_limit_bytes = memory.total;
        }
        read_processes(handle, point);
    }
    return point->clock_mhz || point->throttled_known || point->power_mw || point->temperature_c ||
           point->memory_bytes || point->processes_known;
}

static void reset_after_fork(void) {
    memset(known, 0, sizeof known);
}
AFTER_FORK(reset_after_fork);

#include "device/context.h"

#include "base/hooks.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

struct context contexts[CONTEXT_LIMIT];
struct device devices[DEVICE_LIMIT];
bool contexts_inherited;

/* Guards the choice of a slot. Never held across a driver call. */
static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;
static uint64_t contexts_added;

static CUcontext current_handle(void) {
    CUcontext handle = NULL;
    return DRIVER(context_current, &handle) == CUDA_SUCCESS ? handle : NULL;
}

CUcontext context_handle_of(CUstream stream) {
    CUcontext handle = NULL;
    if (driver_stream_is_default(stream) || !LOAD(driver.stream_context)) {
        return current_handle();
    }
    return DRIVER(stream_context, stream, &handle) == CUDA_SUCCESS ? handle : NULL;
}

CUresult context_enter(CUcontext handle, bool *pushed) {
    CUcontext current = NULL;
    CUresult result = DRIVER(context_current, &current);
    *pushed = false;
    if (result == CUDA_SUCCESS && current != handle) {
        result = DRIVER(context_push, handle);
        *pushed = result == CUDA_SUCCESS;
    }
    return result;
}

/* Tries twice: the program must not be left in a context that it didn't choose. */
void context_leave(bool pushed) {
    CUcontext popped;
    if (pushed && DRIVER(context_pop, &popped) != CUDA_SUCCESS) {
        DRIVER(context_pop, &popped);
    }
}

CUresult context_create_events(const struct context *context, CUevent *events, size_t count) {
    bool pushed;
    CUresult result = context_enter(LOAD(context->handle), &pushed);
    for (size_t i = 0; i < count && result == CUDA_SUCCESS; i++) {
        CUevent event = events[i];
        result = event ? CUDA_SUCCESS : DRIVER(event_create, &event, CU_EVENT_DEFAULT);
        events[i] = result == CUDA_SUCCESS ? event : NULL;
    }
    context_leave(pushed);
    return result;
}

static bool read_attribute(int *value, CUdevice_attribute attribute, CUdevice index) {
    return DRIVER(device_attribute, value, attribute, index) == CUDA_SUCCESS;
}

static void read_compute_capability(struct device *device, CUdevice index) {
    int major;
    int minor;
    if (read_attribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, index) &&
        read_attribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, index)) {
        device->compute_capability = major * 10 + minor;
    }
}

static void read_uuid(struct device *device, CUdevice index) {
    CUuuid uuid;
    if (DRIVER(device_uuid, &uuid, index) != CUDA_SUCCESS) {
        return;
    }
    size_t length = (size_t)snprintf(device->uuid, sizeof device->uuid, "GPU");
    for (size_t i = 0; i < sizeof uuid.bytes; i++) {
        bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        length += (size_t)snprintf(device->uuid + length, sizeof device->uuid - length, "%s%02x",
                                   starts_group ? "-" : "", (unsigned char)uuid.bytes[i]);
    }
}

static void read_bus_id(struct device *device, CUdevice index) {
    int domain;
    int bus;
    int slot;
    if (read_attribute(&domain, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID, index) &&
        read_attribute(&bus, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, index) &&
        read_attribute(&slot, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID, index)) {
        snprintf(device->bus_id, sizeof device->bus_id, "%08X:%02X:%02X.0", (unsigned)domain,
                 (unsigned char)bus, (unsigned char)slot);
    }
}

static void describe_device(CUdevice index) {
    struct device *device = &devices[index];
    if (atomic_exchange(&device->claimed, true)) {
        return;
    }
    if (DRIVER(device_name, device->name, (int)sizeof device->name - 1, index) != CUDA_SUCCESS) {
        snprintf(device->name, sizeof device->name, "unnamed GPU");
    }
    read_compute_capability(device, index);
    read_uuid(device, index);
    read_bus_id(device, index);
    STORE(device->seen, true);
}

static struct context *find(CUcontext handle) {
    for (struct context *context = contexts; context < contexts + CONTEXT_LIMIT; context++) {
        if (LOAD(context->handle) == handle && (!handle || LOAD(context->serial) != 0)) {
            return context;
        }
    }
    return NULL;
}

SLOW_PATH static struct context *add(CUcontext handle) {
    bool pushed;
    CUdevice device = 0;
    CUresult result = context_enter(handle, &pushed);
    if (result == CUDA_SUCCESS && LOAD(driver.context_device)) {
        result = DRIVER(context_device, &device);
    }
    context_leave(pushed);
    if (result != CUDA_SUCCESS || device < 0 || device >= DEVICE_LIMIT) {
        return NULL;
    }
    describe_device(device);

    pthread_mutex_lock(&adding);
    struct context *context = find(handle);
    if (!context && (context = find(NULL))) {
        STORE(context->device, device);
        STORE(context->handle, handle);
        STORE(context->serial, ++contexts_added * CONTEXT_LIMIT + (uint64_t)(context - contexts));
    }
    pthread_mutex_unlock(&adding);
    return context;
}

struct context *context_get(CUcontext handle) {
    struct context *context = handle ? find(handle) : NULL;
    return context || !handle ? context : add(handle);
}

void context_forget(struct context *context) {
    STORE(context->serial, 0);
    STORE(context->handle, NULL);
}

static void reset_after_fork(void) {
    for (size_t i = 0; i < DEVICE_LIMIT; i++) {
        contexts_inherited = contexts_inherited || LOAD(devices[i].seen);
    }
    memset(contexts, 0, sizeof contexts);
    memset(devices, 0, sizeof devices);
    pthread_mutex_init(&adding, NULL);
}
AFTER_FORK(reset_after_fork);

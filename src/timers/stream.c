#include "timers/stream.h"

#include "base/log.h"
#include "calls/waits.h"
#include "device/capture.h"
#include "timing/events/event_clock.h"
#include <link.h>

/* A child that was forked after CUDA started must not call the driver. */
static bool forked_from_cuda;
static _Atomic bool forbidden;

static int read_load_count(struct dl_phdr_info *object, size_t size, void *count) {
    (void)size;
    *(uint64_t *)count = object->dlpi_adds;
    return 1;
}

/* A search for a driver that isn't there reads the disk, so it waits for a new library. */
static bool has_driver(void) {
    static counter searched_at;
    if (!LOAD(driver.loaded)) {
        uint64_t loads = 0;
        dl_iterate_phdr(read_load_count, &loads);
        if (LOAD(searched_at) != loads) {
            driver_find(NULL);
            STORE(searched_at, loads);
        }
    }
    return LOAD(driver.loaded) && !forked_from_cuda;
}

void places_forbid_driver(void) {
    atomic_store(&forbidden, true);
}

/* For the time of a visit the context is current, and the thread is in relaxed mode: in any other
 * a query would end a global capture, even another thread's. */
struct visit {
    bool pushed;
    bool relaxed;
    CUstreamCaptureMode mode;
};

static struct visit enter(CUcontext handle) {
    struct visit visit = {.mode = CU_STREAM_CAPTURE_MODE_RELAXED};
    visit.pushed = context_handle_of(CU_STREAM_LEGACY) != handle &&
                   DRIVER(context_push, handle) == CUDA_SUCCESS;
    visit.relaxed = DRIVER(capture_mode, &visit.mode) == CUDA_SUCCESS;
    return visit;
}

static void leave(struct visit visit) {
    CUcontext popped;
    if (visit.relaxed) {
        DRIVER(capture_mode, &visit.mode);
    }
    if (visit.pushed && DRIVER(context_pop, &popped) != CUDA_SUCCESS) {
        DRIVER(context_pop, &popped);
    }
}

/* A handle that was seen earlier may be gone, or belong to another device by now. */
static bool is_on_device(CUcontext handle, int device) {
    unsigned long long id;
    if (!handle || (LOAD(driver.context_id) && DRIVER(context_id, handle, &id) != CUDA_SUCCESS)) {
        return false;
    }
    CUdevice found = -1;
    struct visit visit = enter(handle);
    DRIVER(context_device, &found);
    leave(visit);
    return found == device;
}

/* The library never retains a context, so it can only use one that it has come across. */
static CUcontext context_on(int device, CUcontext current) {
    CUdevice found = -1;
    if (current && DRIVER(context_device, &found) == CUDA_SUCCESS && found == device) {
        return current;
    }
    for (const struct context *context = contexts; context < contexts + CONTEXT_LIMIT; context++) {
        CUcontext handle = LOAD(context->handle);
        if (LOAD(context->device) == device && is_on_device(handle, device)) {
            return handle;
        }
    }
    CUcontext primary = device < DEVICE_LIMIT ? LOAD(devices[device].primary) : NULL;
    return is_on_device(primary, device) ? primary : NULL;
}

enum place_state place_find(struct place *place, CUstream stream, int device) {
    *place = (struct place){.stream = driver_stream(stream, false)};
    if (!has_driver()) {
        return PLACE_NO_CUDA;
    }
    if (atomic_load(&forbidden)) {
        return PLACE_UNUSABLE;
    }
    /* Asking a capturing stream for its context would end the capture. */
    bool is_default = driver_stream_is_default(place->stream);
    if (!is_default && capture_ask_driver(stream) != CAPTURE_NONE) {
        return PLACE_UNUSABLE;
    }
    CUcontext current = context_handle_of(place->stream);
    CUcontext handle = is_default && device >= 0 ? context_on(device, current) : current;
    if (!handle && current) {
        LOG_ONCE("a timer was given device %d, on which no context is known; its GPU time is not "
                 "measured. Give it a stream, or make the device current",
                 device);
    }
    struct context *context = context_get(handle);
    if (!context) {
        return is_default && !current ? PLACE_NO_CUDA : PLACE_UNUSABLE;
    }
    if (LOAD(driver.context_id) && DRIVER(context_id, handle, &place->id) != CUDA_SUCCESS) {
        return PLACE_UNUSABLE;
    }
    place->handle = handle;
    place->serial = LOAD(context->serial);
    return PLACE_READY;
}

bool place_is_alive(const struct place *place) {
    unsigned long long id = 0;
    return place->handle && !atomic_load(&forbidden) &&
           context_is_usable(&contexts[place->serial % CONTEXT_LIMIT], place->serial) &&
           (!LOAD(driver.context_id) ||
            (DRIVER(context_id, place->handle, &id) == CUDA_SUCCESS && id == place->id));
}

bool place_record(const struct place *place, CUevent *event) {
    struct visit visit = enter(place->handle);
    CUevent made = *event;
    bool ready = capture_ask_driver(place->stream) == CAPTURE_NONE &&
                 (made || DRIVER(event_create, &made, CU_EVENT_DEFAULT) == CUDA_SUCCESS);
    *event = ready ? made : *event;
    bool recorded = ready && DRIVER(event_record, made, place->stream) == CUDA_SUCCESS;
    leave(visit);
    return recorded;
}

/* The profile counts these waits like the program's own. */
static CUresult wait_for(CUevent event_or_device) {
    struct wait_call call = {.kind = event_or_device ? WAIT_EVENT : WAIT_DEVICE};
    bool watched = wait_before(&call, NULL, false);
    CUresult result = event_or_device ? DRIVER(event_wait, event_or_device) : DRIVER(context_wait);
    if (watched) {
        wait_after(&call, (int)result);
    }
    return result;
}

CUresult place_elapsed_ns(const struct place *place, CUevent from, CUevent to, bool waits,
                          uint64_t *ns) {
    struct visit visit = enter(place->handle);
    CUresult result = visit.relaxed ? DRIVER(event_query, to) : CUDA_ERROR_NOT_SUPPORTED;
    if (result == CUDA_ERROR_NOT_READY && waits) {
        result = wait_for(to);
    }
    int64_t elapsed_ns = 0;
    if (result == CUDA_SUCCESS) {
        result = event_elapsed_ns(from, to, &elapsed_ns);
    }
    *ns = elapsed_ns > 0 ? (uint64_t)elapsed_ns : 0;
    leave(visit);
    return result;
}

/* The legacy stream's answer tells of a capture on any blocking stream. */
void place_synchronise(const struct place *place) {
    struct visit visit = enter(place->handle);
    if (LOAD(captures_open) == 0 && capture_ask_driver(place->stream) == CAPTURE_NONE &&
        capture_ask_driver(CU_STREAM_LEGACY) == CAPTURE_NONE) {
        wait_for(NULL);
    }
    leave(visit);
}

bool place_memory_in_use(size_t *used_bytes, size_t *total_bytes) {
    struct place place;
    if (place_find(&place, NULL, -1) != PLACE_READY) {
        return false;
    }
    size_t free_bytes = 0;
    struct visit visit = enter(place.handle);
    bool known = DRIVER(memory_info, &free_bytes, total_bytes) == CUDA_SUCCESS;
    leave(visit);
    *used_bytes = known ? excess(*total_bytes, free_bytes) : 0;
    return known;
}

void places_reset_after_fork(void) {
    STORE(forbidden, false);
    for (size_t i = 0; i < DEVICE_LIMIT; i++) {
        forked_from_cuda = forked_from_cuda || LOAD(devices[i].seen);
    }
}

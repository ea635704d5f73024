#include "timers/stream.h"

#include "base/log.h"
#include "calls/waits.h"
#include "device/capture.h"
#include "device/visit.h"
#include "timing/events/event_clock.h"
#include <link.h>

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
    return LOAD(driver.loaded) && !contexts_inherited;
}

/* A handle that was seen earlier may be gone, or belong to another device by now. */
static bool is_on_device(CUcontext handle, int device) {
    unsigned long long id;
    if (!handle || (LOAD(driver.context_id) && DRIVER(context_id, handle, &id) != CUDA_SUCCESS)) {
        return false;
    }
    CUdevice found = -1;
    struct visit visit = visit_begin(handle);
    DRIVER(context_device, &found);
    visit_end(visit);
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

enum timer_stream_state timer_stream_find(struct timer_stream *where, CUstream stream, int device) {
    *where = (struct timer_stream){.stream = driver_stream(stream, false)};
    if (!has_driver()) {
        return TIMER_STREAM_NO_CUDA;
    }
    if (visits_forbidden()) {
        return TIMER_STREAM_UNUSABLE;
    }
    /* Asking a capturing stream for its context would end the capture. */
    bool is_default = driver_stream_is_default(where->stream);
    if (!is_default && capture_ask_driver(stream) != CAPTURE_NONE) {
        return TIMER_STREAM_UNUSABLE;
    }
    CUcontext current = context_handle_of(where->stream);
    CUcontext handle = is_default && device >= 0 ? context_on(device, current) : current;
    if (!handle && current) {
        LOG_ONCE("a timer was given device %d, on which no context is known; its GPU time is not "
                 "measured. Give it a stream, or make the device current",
                 device);
    }
    struct context *context = context_get(handle);
    if (!context) {
        return is_default && !current ? TIMER_STREAM_NO_CUDA : TIMER_STREAM_UNUSABLE;
    }
    if (LOAD(driver.context_id) && DRIVER(context_id, handle, &where->id) != CUDA_SUCCESS) {
        return TIMER_STREAM_UNUSABLE;
    }
    where->handle = handle;
    where->serial = LOAD(context->serial);
    return TIMER_STREAM_READY;
}

bool timer_stream_is_alive(const struct timer_stream *where) {
    unsigned long long id = 0;
    return where->handle && visit_is_allowed(where->serial) &&
           (!LOAD(driver.context_id) ||
            (DRIVER(context_id, where->handle, &id) == CUDA_SUCCESS && id == where->id));
}

bool timer_stream_record(const struct timer_stream *where, CUevent *event) {
    struct visit visit = visit_begin(where->handle);
    CUevent made = *event;
    bool ready = capture_ask_driver(where->stream) == CAPTURE_NONE &&
                 (made || DRIVER(event_create, &made, CU_EVENT_DEFAULT) == CUDA_SUCCESS);
    *event = ready ? made : *event;
    bool recorded = ready && DRIVER(event_record, made, where->stream) == CUDA_SUCCESS;
    visit_end(visit);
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

CUresult timer_stream_elapsed_ns(const struct timer_stream *where, CUevent from, CUevent to,
                                 bool waits, uint64_t *ns) {
    struct visit visit = visit_begin(where->handle);
    CUresult result = visit.relaxed ? DRIVER(event_query, to) : CUDA_ERROR_NOT_SUPPORTED;
    if (result == CUDA_ERROR_NOT_READY && waits) {
        result = wait_for(to);
    }
    int64_t elapsed_ns = 0;
    if (result == CUDA_SUCCESS) {
        result = event_elapsed_ns(from, to, &elapsed_ns);
    }
    *ns = elapsed_ns > 0 ? (uint64_t)elapsed_ns : 0;
    visit_end(visit);
    return result;
}

/* The legacy stream's answer tells of a capture on any blocking stream. */
void timer_stream_synchronise(const struct timer_stream *where) {
    struct visit visit = visit_begin(where->handle);
    if (!capture_seen_open() && capture_ask_driver(where->stream) == CAPTURE_NONE &&
        capture_ask_driver(CU_STREAM_LEGACY) == CAPTURE_NONE) {
        wait_for(NULL);
    }
    visit_end(visit);
}

bool timer_stream_memory_in_use(size_t *used_bytes, size_t *total_bytes) {
    struct timer_stream where;
    if (timer_stream_find(&where, NULL, -1) != TIMER_STREAM_READY) {
        return false;
    }
    size_t free_bytes = 0;
    struct visit visit = visit_begin(where.handle);
    bool known = DRIVER(memory_info, &free_bytes, total_bytes) == CUDA_SUCCESS;
    visit_end(visit);
    *used_bytes = known ? excess(*total_bytes, free_bytes) : 0;
    return known;
}

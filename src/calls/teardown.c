#include "calls/teardown.h"

#include "base/wait.h"
#include "collect/collector.h"
#include "state/handles.h"
#include <errno.h>

#define WORK_WAIT_NS (1500 * MS_NS)
#define COLLECTOR_WAIT_NS (200 * MS_NS)

static struct device *device_at(CUdevice index) {
    return index >= 0 && index < DEVICE_LIMIT ? &devices[index] : NULL;
}

void teardown_primary_retained(CUdevice index, CUcontext handle) {
    struct device *device = device_at(index);
    if (device) {
        STORE(device->primary, handle);
        atomic_fetch_add(&device->primary_retains, 1);
    }
}

/* Where no retain was seen, any of the device's contexts may be the primary one. */
static bool is_at_risk(const struct teardown_call *call, const struct context *context) {
    if (LOAD(context->serial) == 0) {
        return false;
    }
    if (call->kind == TEARDOWN_CONTEXT || call->kind == TEARDOWN_GREEN_CONTEXT) {
        return LOAD(context->handle) == call->handle;
    }
    if (LOAD(context->device) != call->device) {
        return false;
    }
    CUcontext primary = LOAD(devices[call->device].primary);
    return !primary || primary == LOAD(context->handle);
}

/* The runtime's device for this thread. The driver is asked last: it refuses where the thread has
 * no context, or one that was reset already. */
static bool find_current_device(CUdevice *index) {
    CUcontext current = NULL;
    if (DRIVER(context_current, &current) != CUDA_SUCCESS) {
        return false;
    }
    for (*index = 0; *index < DEVICE_LIMIT; ++*index) {
        if (!current || LOAD(devices[*index].primary) == current) {
            return true;
        }
    }
    return DRIVER(context_device, index) == CUDA_SUCCESS;
}

/* Finds the call's target. False if it leaves every context alive. */
static bool aim(struct teardown_call *call) {
    struct device *device = device_at(call->device);
    CUcontext handle = NULL;
    switch (call->kind) {
    case TEARDOWN_GREEN_CONTEXT:
        call->handle =
            DRIVER(context_of_green, &handle, call->handle) == CUDA_SUCCESS ? handle : NULL;
        return call->handle;
    case TEARDOWN_CURRENT_DEVICE:
        return LOAD(collector_state) != COLLECTOR_ABSENT && find_current_device(&call->device);
    case TEARDOWN_PRIMARY_RELEASE:
        if (device && atomic_fetch_sub(&device->primary_retains, 1) > 1) {
            return false;
        }
        if (device) {
            STORE(device->primary_retains, 0);
        }
        return true;
    default:
        return true;
    }
}

bool teardown_before(struct teardown_call *call, const void *real, bool per_thread) {
    (void)real;
    (void)per_thread;
    int saved_errno = errno;
    uint64_t deadline = deadline_in(WORK_WAIT_NS);
    bool destroys = !collector_has_left_driver() && aim(call);
    for (size_t i = 0; destroys && i < CONTEXT_LIMIT; i++) {
        call->at_risk[i] = is_at_risk(call, &contexts[i]) ? LOAD(contexts[i].serial) : 0;
        if (call->at_risk[i]) {
            /* An outer wrapper of the same call may have done the reading already. */
            if (LOAD(contexts[i].closing) == 0) {
                collector_flush(&contexts[i], deadline);
            }
            atomic_fetch_add(&contexts[i].closing, 1);
            collector_wait_out_of(&contexts[i], deadline + COLLECTOR_WAIT_NS);
        }
    }
    errno = saved_errno;
    return true;
}

/* The program may hold a reference that we never saw it take. */
static bool survived(const struct teardown_call *call, int result) {
    unsigned flags = 0;
    int active = 0;
    return call->kind == TEARDOWN_PRIMARY_RELEASE && result == CUDA_SUCCESS &&
           DRIVER(primary_state, call->device, &flags, &active) == CUDA_SUCCESS && active;
}

/* After a failure the events may or may not exist, and leaking them is the safe choice. */
void teardown_after(struct teardown_call *call, int result) {
    int saved_errno = errno;
    for (size_t i = 0; i < CONTEXT_LIMIT; i++) {
        if (call->at_risk[i]) {
            if (LOAD(contexts[i].serial) == call->at_risk[i] && !survived(call, result)) {
                context_forget(&contexts[i]);
            }
            atomic_fetch_sub(&contexts[i].closing, 1);
        }
    }
    handles_unloaded();
    errno = saved_errno;
}

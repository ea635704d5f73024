/* Calls that may destroy a context, and our events with it. On the calling thread. */
#ifndef CALLS_TEARDOWN_H
#define CALLS_TEARDOWN_H

#include "device/context.h"

enum teardown_kind {
    TEARDOWN_CONTEXT,
    TEARDOWN_GREEN_CONTEXT,
    TEARDOWN_PRIMARY_RESET,
    TEARDOWN_PRIMARY_RELEASE,
    TEARDOWN_CURRENT_DEVICE,
};

struct teardown_call {
    enum teardown_kind kind;
    void *handle;
    CUdevice device;
    uint64_t at_risk[CONTEXT_LIMIT]; /* serials */
};

/* Reads the pending work first, waiting 1.5 s at most. */
bool teardown_before(struct teardown_call *call, const void *real, bool per_thread);
void teardown_after(struct teardown_call *call, int result);

void teardown_primary_retained(CUdevice index, CUcontext handle);

#endif

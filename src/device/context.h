/* The contexts and devices on which work was seen. Any thread. */
#ifndef DEVICE_CONTEXT_H
#define DEVICE_CONTEXT_H

#include "device/driver.h"

#define CONTEXT_LIMIT 256
#define DEVICE_LIMIT 64

/* The driver reuses handles and we reuse these slots, so whoever keeps events keeps the serial
 * too: the events are stale once it has changed. */
struct context {
    _Atomic(CUcontext) handle;
    _Atomic uint64_t serial; /* 0 for a free slot; modulo CONTEXT_LIMIT it is the slot's index */
    _Atomic int device;
    _Atomic int closing; /* calls under way that may destroy it; its events must be left alone */
};

struct device {
    _Atomic(CUcontext) primary;
    _Atomic int primary_retains;
    _Atomic bool claimed;
    _Atomic bool seen; /* the rest is ready */
    char name[128];
    int compute_capability; /* major * 10 + minor; 0 if unknown */
    /* As nvidia-smi prints them; empty if unknown. They outlast CUDA_VISIBLE_DEVICES. */
    char uuid[sizeof "GPU-00000000-0000-0000-0000-000000000000"];
    char bus_id[sizeof "00000000:00:00.0"];
};

extern struct context contexts[CONTEXT_LIMIT];
extern struct device devices[DEVICE_LIMIT];

/* True in a child that was forked after CUDA started. It must not call the driver. */
extern bool contexts_inherited;

/* The context that work on this stream runs in. Not for a stream that is being captured. */
CUcontext context_handle_of(CUstream stream);

/* Finds or adds it. NULL past the limits, or if the driver fails. */
struct context *context_get(CUcontext handle);

/* Makes a context current for a while, unless it is already. Give `pushed` to context_leave. */
CUresult context_enter(CUcontext handle, bool *pushed);
void context_leave(bool pushed);

/* Creates those of the events that are NULL, in that context, whichever is current. */
CUresult context_create_events(const struct context *context, CUevent *events, size_t count);

void context_forget(struct context *context);

static inline bool context_is_live(uint64_t serial) {
    return LOAD(contexts[serial % CONTEXT_LIMIT].serial) == serial;
}

#endif

/* Where a timer's events go, and its calls into the driver. Without the preload no capture and no
 * reset is seen, so the driver is asked each time. Any thread. */
#ifndef TIMERS_STREAM_H
#define TIMERS_STREAM_H

#include "device/context.h"

struct place {
    CUstream stream;
    CUcontext handle;
    unsigned long long id; /* the driver's; 0 before CUDA 12 */
    uint64_t serial;       /* ours */
};

enum place_state {
    PLACE_READY,
    PLACE_NO_CUDA,
    PLACE_UNUSABLE /* in a capture, for one */
};

/* `device` is negative for the current context's. */
enum place_state place_find(struct place *place, CUstream stream, int device);

static inline bool place_same_context(const struct place *a, const struct place *b) {
    return a->handle == b->handle && a->id == b->id && a->serial == b->serial;
}

/* Whether its events may still be used. The functions below need that. */
bool place_is_alive(const struct place *place);

/* Creates the event if it is NULL. False during a capture of the stream. */
bool place_record(const struct place *place, CUevent *event);

/* CUDA_ERROR_NOT_READY if `to` has not happened and `waits` is false. */
CUresult place_elapsed_ns(const struct place *place, CUevent from, CUevent to, bool waits,
                          uint64_t *ns);

/* Does nothing where that could end a capture. */
void place_synchronise(const struct place *place);

/* Of the current context's device, by all processes. */
bool place_memory_in_use(size_t *used_bytes, size_t *total_bytes);

void places_forbid_driver(void);
void places_reset_after_fork(void);

#endif

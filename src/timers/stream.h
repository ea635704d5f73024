/* Where a timer's events go, and its calls into the driver. Without the preload no capture and no
 * reset is seen, so the driver is asked each time. Any thread. */
#ifndef TIMERS_STREAM_H
#define TIMERS_STREAM_H

#include "device/context.h"

struct timer_stream {
    CUstream stream;
    CUcontext handle;
    unsigned long long id; /* the driver's; 0 before CUDA 12 */
    uint64_t serial;       /* ours */
};

enum timer_stream_state {
    TIMER_STREAM_READY,
    TIMER_STREAM_NO_CUDA,
    TIMER_STREAM_UNUSABLE /* in a capture, for one */
};

/* `device` is negative for the current context's. */
enum timer_stream_state timer_stream_find(struct timer_stream *where, CUstream stream, int device);

static inline bool timer_stream_same_context(const struct timer_stream *a,
                                             const struct timer_stream *b) {
    return a->handle == b->handle && a->id == b->id && a->serial == b->serial;
}

/* Whether its events may still be used. The functions below need that. */
bool timer_stream_is_alive(const struct timer_stream *where);

/* Creates the event if it is NULL. False during a capture of the stream. */
bool timer_stream_record(const struct timer_stream *where, CUevent *event);

/* CUDA_ERROR_NOT_READY if `to` has not happened and `waits` is false. */
CUresult timer_stream_elapsed_ns(const struct timer_stream *where, CUevent from, CUevent to,
                                 bool waits, uint64_t *ns);

/* Does nothing where that could end a capture. */
void timer_stream_synchronise(const struct timer_stream *where);

/* Of the current context's device, by all processes. */
bool timer_stream_memory_in_use(size_t *used_bytes, size_t *total_bytes);

#endif

/* What happens around any call that gives the GPU work, on the calling thread. errno is kept. */
#ifndef CALLS_SUBMISSION_H
#define CALLS_SUBMISSION_H

#include "base/clock.h"
#include "device/capture.h"
#include "state/backlog.h"
#include <errno.h>

/* The caller fills in the first part, and zeroes the rest. */
struct submission {
    const void *handle;
    enum handle_kind kind;
    CUstream stream;
    uint64_t size;     /* a grid's blocks, or a copy's bytes */
    bool blocking;     /* the call returns only once the work has begun */
    bool expects_wait; /* it is a copy that will count as a wait */
    uint64_t setup_ns; /* our own time in slow paths */

    bool clocked;
    enum capture_state capture;
    int halvings;
    enum untimed_reason reason; /* why, if `batch` is NULL */
    struct batch *batch;
    bool traced; /* by CUPTI, in place of events */
    uint32_t correlation;
    uint32_t epoch;
    uint32_t size_class;
    uint64_t entered_ns; /* 0 unless this call's own cost is being sampled */
    struct account account;
    struct bracket_times cpu;
};

/* Runs a slow path with errno kept, and books its time as our own. */
#define AS_SETUP(work, statement)                             \
    do {                                                      \
        int saved_errno = errno;                              \
        uint64_t began_ns = clock_now_ns();                   \
        statement;                                            \
        (work)->setup_ns += excess(clock_now_ns(), began_ns); \
        errno = saved_errno;                                  \
    } while (0)

void submission_ask_driver(struct submission *work, const void *real);

/* The first step: false inside another wrapper of the driver. Sets `capture`. */
static inline bool submission_enter(struct submission *work, const void *real, bool per_thread) {
    if (this_thread.in_driver) {
        return false;
    }
    this_thread.in_driver = true;
    work->stream = driver_stream(work->stream, per_thread);
    if (UNLIKELY(!LOAD(driver.loaded) || LOAD(captures_open) != 0)) {
        submission_ask_driver(work, real);
    }
    return true;
}

/* Just before the real call. */
void submission_open(struct submission *work);

/* Counts the work if it was accepted, and returns whether it was. Always the last step. */
bool submission_close(struct submission *work, int result);

#endif

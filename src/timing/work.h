/* A launch or copy while its call is under way, on the calling thread. */
#ifndef TIMING_WORK_H
#define TIMING_WORK_H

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
    uint32_t position;
    enum untimed_reason reason; /* why, if `batch` is NULL */
    struct context *context;    /* NULL if not known */
    struct batch *batch;
    uint32_t ticket; /* of its slot there */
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

/* Takes the time just before the work's first event, and tells the collector that work which it
 * can't see yet may start from then on. */
static inline void submission_begin_timing(struct submission *work) {
    work->cpu.before_ns = clock_now_ns();
    STORE(this_thread.state->call.bracket_since_ns, work->cpu.before_ns + 1);
}

#endif

/* What the library keeps for each of the program's threads. A thread writes its own state; the
 * reporter and the collector read the atomic fields. */
#ifndef RECORD_THREAD_H
#define RECORD_THREAD_H

#include "record/tally.h"

#define THREAD_LIMIT 1024
#define REGION_DEPTH_LIMIT 128
#define REGION_TABLE_LIMIT 16384
#define REGION_PAGE 256
#define THREAD_BATCHES 16

struct region;
struct batch;
struct kernel;

struct region_stats;
struct history;

/* A frame's serial is one of these, or that of its handle. */
#define FRAME_PLAIN UINT64_MAX
#define FRAME_CLOSED (UINT64_MAX - 1)

enum frame_flag {
    FRAME_IN_TASK = 1,
    FRAME_BORROWED = 2, /* its parent is the main thread's region */
    FRAME_IN_PAUSE = 4, /* begun during one */
};

struct frame {
    _Atomic(struct region *) region;
    struct region_stats *stats;
    counter start_ns; /* on the recording clock */
    counter serial;
    _Atomic uint32_t flags;
};

/* It outlives its thread: the next new thread takes it over, and adds to its figures. */
struct thread_state {
    _Atomic bool taken;
    _Atomic uint32_t depth;
    uint32_t skipped_depth; /* begins that got no frame, and whose ends are still to come */
    bool borrowing;         /* it has launched under the main thread's region */
    _Atomic bool has_regions;
    _Atomic bool has_closed_frames; /* closed by another thread */
    _Atomic(struct region *) current;
    const struct region *borrowed_parent; /* of its outermost region */
    struct region_stats *last_begun;
    _Atomic(struct history *) history;
    uint64_t last_serial;
    counter waiting_since_ns; /* one more than that time; 0 unless it is in a wait */
    _Atomic enum wait_kind waiting_in;
    struct batch *batches[THREAD_BATCHES]; /* one per context, the latest first */
    _Atomic(_Atomic(struct region_stats *) *) stats[REGION_TABLE_LIMIT / REGION_PAGE];
    struct frame frames[REGION_DEPTH_LIMIT];
};

/* Enough to count a call, even for a thread that got no state. */
struct this_thread {
    struct thread_state *state;
    bool in_runtime;        /* inside a runtime wrapper */
    bool in_driver;         /* inside a driver wrapper, or one of our own threads */
    bool refused;           /* there was no state to be had */
    uint32_t unowned_depth; /* regions opened without a state, or before a fork */
    /* What the driver wrappers under the present runtime launch saw. */
    bool reached_driver;
    uint64_t driver_ns;
    struct kernel *launched;
    struct tally *launched_share;
};

extern THREAD_LOCAL struct this_thread this_thread;

/* The thread that calls gputime_step, else the process's first; NULL until it has a state. */
extern _Atomic(struct thread_state *) main_thread;

struct thread_state *thread_claim_state(void);

/* NULL past the limit on threads. */
static inline struct thread_state *thread_state(void) {
    return LIKELY(this_thread.state) ? this_thread.state : thread_claim_state();
}

/* For readers: indexes below the count; NULL for one that is not ready. */
size_t thread_state_count(void);
struct thread_state *thread_state_at(size_t index);

void threads_reset_after_fork(void);

#endif

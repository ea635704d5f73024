/* What the library keeps for each of the program's threads. A thread writes its own state; the
 * reporter and the collector read the atomic fields. */
#ifndef STATE_THREAD_H
#define STATE_THREAD_H

#include "base/clock.h"
#include "device/streams.h"
#include "state/tally.h"

#define THREAD_LIMIT 1024
#define REGION_DEPTH_LIMIT 128
#define REGION_TABLE_LIMIT 16384
#define REGION_PAGE 256
#define THREAD_BATCHES 16
#define LATEST_STREAMS 4
/* In place of a kind of wait: a launch, or a copy that should not block. */
#define CALL_IS_LAUNCH WAIT_KIND_COUNT

struct region;
struct batch;
struct kernel;

struct region_stats;
struct region_history;
struct route;
struct site;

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
    counter began_ns; /* on the CPU's */
    counter serial;
    _Atomic uint32_t flags;
};

#define WAITED_MOST_NS ((UINT64_C(1) << 21) - 1)
#define BLOCKED_MOST_NS ((UINT64_C(1) << 43) - 1)

/* What a thread spent since its previous work, which may explain a gap before its next. */
struct lead_in {
    uint64_t waited_ns : 21;  /* only its first millisecond matters */
    uint64_t blocked_ns : 43; /* allocating and freeing */
    uint64_t blocked_until_ns;
};

struct latest_work {
    _Atomic(CUstream) stream;
    _Atomic(CUcontext) context; /* that was current, or NULL if not known */
    _Atomic(struct kernel *) kernel;
    _Atomic(struct region *) region;
    counter bytes;
    counter at_ns;
};

/* What a thread needs to choose the launches that it times. See budget.h. */
struct budget_view {
    uint64_t recent; /* a hash of its latest launches */
    uint64_t last_call_ns;
    uint64_t untimed_ns; /* the expected GPU time of its launches since the last timed one */
    int32_t countdown;   /* launches until it must look at the account */
    bool waited;         /* for the GPU, since its last launch */
    uint32_t granted;    /* what `countdown` began at */
    uint32_t unreported; /* launches that the account doesn't know of yet */
    uint32_t window_left;
    int64_t until_window;
    uint64_t aligned_at_ns; /* when it last timed a launch straight after a wait */
    uint64_t random;
};

/* Where a thread is in its chain of pages. See call_log.h. */
struct thread_log {
    struct log_page *page;
    uint32_t written;
    uint8_t flags;
    bool lost;
    uint64_t overhead_ns; /* how much of the thread's is in the log */
    _Atomic(struct log_page *) first;
};

/* The regions that a thread is in. See calls/region.h. */
struct thread_regions {
    _Atomic uint32_t depth;
    uint32_t skipped_depth; /* begins that got no frame, and whose ends are still to come */
    bool borrowing;         /* it has launched under the main thread's region */
    _Atomic bool has_regions;
    _Atomic bool has_closed_frames; /* closed by another thread */
    _Atomic(struct region *) current;
    _Atomic(const struct region *) borrowed_parent; /* of its outermost region */
    struct region_stats *last_begun;
    _Atomic(struct region_history *) history;
    uint64_t last_serial;
};

/* The call that a thread is in. Each time is one more than the clock's, or 0 for none. */
struct thread_call {
    counter since_ns;
    _Atomic enum wait_kind kind;
    _Atomic(CUstream) stream;
    _Atomic bool in_pause;    /* it is watched for a hang, and is in no figure */
    counter bracket_since_ns; /* a start event is recorded, and not yet in the backlog */
};

/* A run of queries that found the work unfinished. See calls/waits.c. */
struct thread_polls {
    counter until_ns; /* one more than the time of the last, or 0 once it has ended */
    counter since_ns;
    const void *target;
    bool counted;
};

/* It outlives its thread: the next new thread takes it over, and adds to its figures. */
struct thread_state {
    _Atomic bool taken;
    struct thread_regions regions;

    uint32_t index;
    _Atomic uint32_t tid;
    struct thread_call call;
    struct thread_polls polls;
    uint64_t watched_mark; /* these two are the reporter's */
    uint64_t watched_since_ns;

    bool last_was_timed;
    uint64_t record_ns; /* one more than an undisturbed event record's cost */
    counter overhead_ns;
    struct lead_in lead_in;
    uint64_t waited_ever_ns; /* for the GPU */
    struct budget_view budget;
    struct route *routes;
    struct site *last_site;
    uint32_t route_mask;
    uint32_t route_count;
    struct thread_log log;
    struct latest_work latest[LATEST_STREAMS];
    struct stream_cache streams;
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
    uint32_t submissions;
    /* The present runtime launch, and what the driver wrappers under it saw. */
    uint64_t runtime_called_ns;
    bool reached_driver;
    uint32_t launched_epoch;
    uint64_t driver_ns;
    struct kernel *launched_kernel;
    struct region *launched_region;
    struct site *launched_site;
};

extern THREAD_LOCAL struct this_thread this_thread;

/* The thread that calls gputime_step, else the process's first; NULL until it has a state. */
extern _Atomic(struct thread_state *) main_thread;

struct thread_state *thread_claim_state(void);

/* NULL past the limit on threads. */
static inline struct thread_state *thread_state(void) {
    return LIKELY(this_thread.state) ? this_thread.state : thread_claim_state();
}

/* Books the time since then as the library's own. It is capped, since the thread may have been
 * pre-empted. `state` may be NULL. */
static inline void own_time_add(struct thread_state *state, uint64_t since_ns) {
    if (state) {
        counter_add_own(&state->overhead_ns, lesser(excess(clock_now_ns(), since_ns), 50 * US_NS));
    }
}

/* For readers: indexes below the count; NULL for one that is not ready. */
size_t thread_state_count(void);
struct thread_state *thread_state_at(size_t index);

/* The library's time in all threads' calls, since counts_clear. */
uint64_t threads_overhead_ns(void);

#endif

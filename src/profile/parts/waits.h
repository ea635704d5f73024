/* A profile's waits and idle gaps, and what is stuck. */
#ifndef PROFILE_PARTS_WAITS_H
#define PROFILE_PARTS_WAITS_H

#include "profile/parts/kernels.h"
#include "profile/parts/stacks.h"

struct profile_wait {
    const struct profile_region *region; /* the innermost one; the root if there was none */
    enum wait_kind kind;
    struct profile_work after; /* the thread's latest work; for a blocking copy, that copy */
    uint64_t bytes;            /* of those copies, over all calls */
    bool other_thread;         /* outside any region, and not on the main thread */
    bool unfinished;           /* a single call that had not returned */
    struct profile_frame at;   /* of such a call; its function may be NULL */
    uint64_t calls;
    uint64_t wait_ns;
    uint64_t max_ns;
};

/* The idle time between two kinds of work. */
struct profile_gap {
    struct profile_work before;
    struct profile_work after;
    uint64_t count;
    uint64_t idle_ns;
    uint64_t max_ns;
};

struct profile_stuck_work {
    struct profile_work work;
    const struct profile_region *region;
    int device;
    uint64_t stream; /* the handle: 1 is the legacy default stream, 2 a per-thread one. With 0, a
                      * pause hides the work, its region and its device */
    uint64_t pending_ns;
    bool certain; /* else the driver doesn't answer, and it is only the oldest work unread */
};

struct profile_stuck_thread {
    uint64_t tid;
    const struct profile_region *region;
    const char *in; /* such as "stream sync" or "launch"; NULL outside the calls that are seen */
    uint64_t in_ns;
    struct profile_frame *frames; /* its stack, the outermost first */
    size_t frame_count;
};

/* Empty unless GPUTIME_HANG is set and the process is stuck at the time of the profile. */
struct profile_hang {
    struct profile_stuck_work *work; /* the oldest first */
    size_t work_count;
    struct profile_stuck_thread *threads;
    size_t thread_count;
};

#endif

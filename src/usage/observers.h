/* What the collector learns about a run, for the layers that draw conclusions from it. Each
 * function runs on the collector, and may be NULL. None may block or call the driver. */
#ifndef USAGE_OBSERVERS_H
#define USAGE_OBSERVERS_H

#include "base/hooks.h"
#include "usage/idle.h"

/* A launch, copy or wait, whether or not it was timed. */
struct call {
    const struct kernel *kernel; /* a kernel, a graph or one of copy_rows; NULL for a wait */
    const struct region *region; /* may be NULL */
    const struct thread_state *thread;
    enum wait_kind wait; /* WAIT_COPY for a copy that blocked; WAIT_KIND_COUNT if it was no wait */
    CUstream stream;     /* NULL for a wait that names none */
    uint64_t called_ns;
    uint64_t returned_ns;
    uint16_t pause_count;
    bool after_loss; /* the log was full, so some of that thread's calls before this are missing */
};

/* A time in which a device had nothing to run. It ends where `after` starts. */
struct idle_gap {
    int device;
    const struct gpu_work *before;
    const struct gpu_work *after;
    uint64_t length_ns;
    uint64_t causes_ns[IDLE_CAUSE_COUNT];
};

struct observer {
    /* Every call since the last reset, in the order in which they returned. */
    void (*call)(const struct call *call);
    /* Every launch and copy, timed or estimated, some time after its `call`: each device's in the
     * order of their starts. `busy_ns` is the part of it that no earlier work covers. */
    void (*work)(int device, const struct gpu_work *work, uint64_t busy_ns);
    /* Just before the `work` that ends it. */
    void (*gap)(const struct idle_gap *gap);
    /* The call that returned at `at_ns` put the program `ns` further behind where it would be
     * without the library. A wait can win time back. */
    void (*slowed)(uint64_t at_ns, int64_t ns);
    /* The program has reset the profile: forget the figures so far. */
    void (*reset)(void);
    /* After each pass. Once one is the `last`, all that will be known has been told. */
    void (*pass_ended)(bool last);
};

#define OBSERVER(name) ENLIST(observers, const struct observer, name)

void observers_see_call(const struct call *call);
void observers_see_work(int device, const struct gpu_work *work, uint64_t busy_ns);
void observers_see_gap(const struct idle_gap *gap);
void observers_see_slowdown(uint64_t at_ns, int64_t ns);
void observers_reset(void);
void observers_end_pass(bool last);

#endif

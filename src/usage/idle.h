/* Explains an idle gap: its causes, the regions open during it, and the work on either side. For
 * the collector; any thread may read the totals. docs/conclusion.md has the rules. */
#ifndef USAGE_IDLE_H
#define USAGE_IDLE_H

#include "state/kernel.h"

#define GAP_LIMIT 2048

/* A launch or copy on the CPU's clock, and how it came to the GPU. */
struct gpu_work {
    uint64_t start_ns;
    uint64_t end_ns;
    const struct kernel *kernel;
    const struct region *region;       /* in which it was launched; may be NULL */
    const struct thread_state *thread; /* whose regions the gap before it is charged to */
    uint64_t called_ns;
    uint64_t returned_ns;
    struct lead_in lead_in;
    uint64_t waited_ever_ns; /* by the thread that launched it */
    uint32_t own_cpu_ns;
    uint32_t own_gpu_ns;
    uint32_t slack_ns; /* how far off the alignment of the two clocks may be */
    uint16_t launcher; /* that thread's index */
    uint16_t pause_count;
    bool before_reset;
    bool estimated;  /* it was not timed */
    bool after_loss; /* calls before it were not logged, so the gap before this is not known to be
                        idle */
    bool realigned;  /* earlier work was placed too early, so the gap before this is not real */
};

struct gap_row {
    struct key key; /* first: the work before. second: the work after */
    counter count;
    counter idle_ns;
    counter max_ns;
};

extern struct table gap_rows;
extern counter idle_outside_regions_ns;

/* The thread whose regions a gap before this thread's work is charged to. */
static inline const struct thread_state *idle_thread_for(const struct thread_state *launcher,
                                                         bool in_own_region) {
    const struct thread_state *main_state = LOAD(main_thread);
    return in_own_region || !settings.borrow || !main_state ? launcher : main_state;
}

/* The gap ends where `after` starts. */
void idle_explain(int device, const struct gpu_work *before, const struct gpu_work *after,
                  uint64_t gap_ns, counter causes_ns[IDLE_CAUSE_COUNT]);

void idle_clear(void);

#endif

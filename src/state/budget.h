/* Chooses the launches to time under GPUTIME_BUDGET. docs/accuracy.md gives the rules.
 *
 * All launches are timed while that fits. Otherwise short windows of consecutive launches are, at
 * random places, and single launches that the estimate of the others needs. */
#ifndef STATE_BUDGET_H
#define STATE_BUDGET_H

#include "base/clock.h"
#include "state/site.h"
#include "state/trace.h"

/* A pause this long between two launches may hide a long kernel, so the second is worth timing. */
#define BUDGET_QUIET_NS MS_NS
/* About one launch is timed for this much work on the GPU, to show that the queue is moving. */
#define BUDGET_PROGRESS_NS (20 * MS_NS)
#define BUDGET_POSITIONS 65536

/* By position: whether its launches vary so much that each is worth timing. The collector writes.
 */
extern _Atomic uint8_t budget_wanted[BUDGET_POSITIONS];

/* Whether some launches may go untimed. A timeline needs them all. */
static inline bool budget_is_on(void) {
    return settings.budget_ppm - 1 < 1000000 - 1 && !tracing();
}

/* Four classes to each doubling of a grid's blocks or a copy's bytes. */
static inline uint32_t budget_size_class(uint64_t size) {
    uint32_t shift = 61U - (uint32_t)__builtin_clzll(size | 4);
    return budget_is_on() ? 4 * shift + (uint32_t)(size >> shift) : 0;
}

/* Graphs of the same kernels at other sizes share a row, but not a length. */
static inline uint32_t budget_graph_class(const void *handle) {
    return budget_is_on() ? key_hash(&(struct key){.first = handle}) % 32 : 0;
}

/* The hash of a thread's latest 32 launches, once it has made one more. */
static inline uint64_t budget_recent_with(uint64_t recent, const void *handle) {
    uint64_t mixed = (uintptr_t)handle * 0x9e3779b97f4a7c15;
    return (recent << 2) + (mixed ^ mixed >> 32);
}

/* A position is a launch's place in its loop: those launches, its region and its size. One kernel
 * can take very different times at two places. */
static inline uint32_t budget_position(uint64_t recent, const struct region *region,
                                       uint32_t size_class) {
    return (uint32_t)(((recent ^ recent >> 32) + (uintptr_t)region + size_class) *
                          0x9e3779b97f4a7c15 >>
                      32);
}

static inline uint32_t budget_position_of_wait(const struct budget_view *view,
                                               enum wait_kind kind) {
    return (uint32_t)(~(view->recent + kind) * 0x9e3779b97f4a7c15 >> 32);
}

struct budget_question {
    const void *handle;
    const struct region *region;
    const struct site *site; /* NULL for work that this thread has not launched lately */
    uint32_t size_class;
    uint32_t position;
    uint64_t now_ns;
};

/* On the calling thread. True if nothing speaks for timing this launch; then it is left
 * out. Otherwise nothing changes, and budget_times must be asked. */
static inline bool budget_leaves_out(struct budget_view *view, const struct site *site,
                                     uint32_t position, uint64_t now_ns) {
    uint32_t usual_ns = LOAD(site->usual_ns);
    if (UNLIKELY(view->countdown <= 1 || usual_ns == 0 || view->waited ||
                 now_ns - view->last_call_ns >= BUDGET_QUIET_NS ||
                 view->untimed_ns + usual_ns >= BUDGET_PROGRESS_NS ||
                 LOAD(budget_wanted[position % BUDGET_POSITIONS]))) {
        return false;
    }
    view->countdown--;
    view->last_call_ns = now_ns;
    view->untimed_ns += usual_ns;
    return true;
}

/* On the calling thread. Whether to time this launch or copy. */
bool budget_times(struct thread_state *state, const struct budget_question *launch);

/* Charges a timed launch, whose events took `cpu_ns` on this thread. */
void budget_spend(uint64_t cpu_ns);

/* For the collector: the time of one event on the GPU, and how much the latest `timed` launches
 * really slowed the run. */
void budget_learn_event_cost(uint64_t event_ns);
void budget_learn_slowdown(uint64_t slowdown_ns, uint64_t timed);

/* Any thread. Whether a launch may have been left out, by choice or for a full backlog. */
void budget_note_left_out(void);
bool budget_has_left_out(void);

#endif

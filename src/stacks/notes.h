/* Notes of where the program's threads wait, and where they launch around a long pause. Each is
 * taken by the calling thread, which keeps errno. */
#ifndef STACKS_NOTES_H
#define STACKS_NOTES_H

#include "base/clock.h"
#include "profile/labels.h"

/* A shorter gap is the price of launching, or of a queue that refills after a wait. */
#define LONG_GAP_NS MS_NS

struct launch_rhythm {
    uint64_t last_ns;
    uint32_t until_pause; /* launches left, if this burst is as long as the one before */
};
extern THREAD_LOCAL struct launch_rhythm launch_rhythm;

void notes_take_at_launch(uint64_t called_ns);

/* After each launch or copy, before the collector can see it. */
static inline void notes_see_launch(uint64_t called_ns) {
    if (UNLIKELY(--launch_rhythm.until_pause == 0 ||
                 called_ns - launch_rhythm.last_ns > LONG_GAP_NS)) {
        notes_take_at_launch(called_ns);
    }
    launch_rhythm.last_ns = called_ns;
}

/* At any other call. It lets the sampler find a main thread that only sets the others up. */
void notes_see_thread(void);

/* Before a call that may block. The stack is read now, while the GPU is still busy. */
void notes_before_wait(void);

/* After it. `bytes` are those of the copy that it waited for, or 0. */
void notes_after_wait(enum wait_kind kind, uint64_t bytes, uint64_t called_ns,
                      uint64_t returned_ns);

/* In place of that, after a call that is in no figure. */
void notes_forget_wait(void);

/* The stack of that thread's present wait, or NULL. Any thread may ask. */
struct thread_state;
const struct stack *notes_waiting_at(const struct thread_state *state);

#endif

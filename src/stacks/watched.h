/* What the program's threads tell the sampler about themselves. */
#ifndef STACKS_WATCHED_H
#define STACKS_WATCHED_H

#include "stacks/native.h"
#include "stacks/python.h"
#include "stacks/sleep.h"
#include "state/thread.h"

struct watched_thread {
    /* The thread writes these, and clears them as it ends. */
    counter id;     /* its pthread_t */
    counter python; /* its PyThreadState, or 0 */
    _Atomic int cpu_clock;
    _Atomic uint32_t notes;
    _Atomic(const struct stack *) waiting_at; /* in the present wait */
    _Atomic bool has_launched;
    /* Its own. */
    bool read_before_wait;
    uint32_t counted_from; /* launch_rhythm.until_pause when the present burst was last counted */
    uint32_t launches;     /* of that burst, until then */
    struct stack_blocks blocks;
    struct recent_stacks recent;
    /* The sampler's: its last sample. */
    struct sleep sleep;
    uint64_t sampled_cpu_ns;
    const struct stack *slept_at; /* its stack for as long as its clock stands still */
};

/* NULL for a thread that has taken no note. */
struct watched_thread *watched_thread_of(const struct thread_state *state);

#endif

/* Pausing and resetting the recording. Any thread. */
#ifndef STATE_CONTROL_H
#define STATE_CONTROL_H

#include "base/counter.h"
#include <stdbool.h>

#define PAUSES_KEPT 256

/* On the CPU's clock. */
struct pause {
    counter began_ns;
    counter ended_ns;
};

struct control {
    /* Rises at a reset. Figures with a single writer keep the epoch that they belong to: the
     * writer clears them when it has changed, and until then readers take them as empty. */
    _Atomic uint32_t epoch;
    _Atomic uint32_t stretch; /* rises at a reset and at a pause: no idle gap spans two */
    _Atomic bool paused;
    _Atomic bool in_steps; /* see outside_steps.h */
    counter paused_ns;     /* in the pauses that have ended */
    /* On the recording clock: where it stands during a pause, and the last reset. */
    counter frozen_ns;
    counter origin_ns;
    counter origin_paused_ns;
    counter resets;
    struct pause pauses[PAUSES_KEPT]; /* by the stretch that follows */
};
extern struct control control;

/* The recording clock is the CPU's, except that it stands still during a pause. */
static inline uint64_t control_clock_ns(uint64_t now_ns) {
    return UNLIKELY(LOAD(control.paused)) ? LOAD(control.frozen_ns)
                                          : now_ns - LOAD(control.paused_ns);
}

/* The recorded time between two readings of that clock: what preceded a reset is left out. */
static inline uint64_t control_span_ns(uint64_t from_ns, uint64_t to_ns) {
    uint64_t origin_ns = LOAD(control.origin_ns);
    return excess(to_ns, from_ns > origin_ns ? from_ns : origin_ns);
}

/* The part of a call, timed on the CPU's clock, that follows the last reset. */
static inline uint64_t control_since_reset_ns(uint64_t from_ns, uint64_t to_ns) {
    uint64_t reset_ns = LOAD(control.origin_ns) + LOAD(control.origin_paused_ns);
    return excess(to_ns, from_ns > reset_ns ? from_ns : reset_ns);
}

/* Both return false if that was already so. */
bool control_pause(void);
bool control_resume(void);

/* Forgets every figure. Open regions stay open, and count from now. */
void control_reset(bool by_program);

void control_reset_after_fork(void);

#endif

/* Pausing and resetting the recording. Any thread. */
#ifndef STATE_CONTROL_H
#define STATE_CONTROL_H

#include "base/counter.h"
#include <pthread.h>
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
    _Atomic uint32_t pause_count; /* rises at a reset and at a pause: no idle gap spans two */
    _Atomic bool paused;
    _Atomic bool in_steps; /* see outside_steps.h */
    counter paused_ns;     /* in the pauses that have ended */
    /* On the recording clock: where it stands during a pause, and the last reset. */
    counter frozen_ns;
    counter origin_ns;
    counter origin_paused_ns;
    counter resets;
    struct pause pauses[PAUSES_KEPT]; /* by the value of pause_count after each */
};
extern struct control control;

/* Held by whoever pauses, resumes or resets. */
extern pthread_mutex_t control_lock;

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

/* A time on the CPU's clock, for the program, and on the recording clock, for the profile. */
struct moment {
    uint64_t ns;
    uint64_t recorded_ns;
    uint32_t epoch;
    bool paused;
};

static inline struct moment moment_at(uint64_t ns) {
    return (struct moment){ns, control_clock_ns(ns), LOAD(control.epoch), LOAD(control.paused)};
}

/* Whether a step, or a part of one, belongs in the profile. The sliver between a mark and the
 * pause or reset beside it does not: it would pass for a very short step. */
static inline bool moments_span(struct moment from, struct moment to, uint64_t *ns) {
    *ns = excess(to.recorded_ns, from.recorded_ns);
    return from.epoch == to.epoch &&
           (!(from.paused || to.paused) || *ns > excess(to.ns, from.ns) / 2);
}

/* Both return false if that was already so. */
bool control_pause(void);
bool control_resume(void);

#endif

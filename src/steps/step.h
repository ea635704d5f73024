/* Adds up pending calls into steps. For the collector alone. */
#ifndef STEPS_STEP_H
#define STEPS_STEP_H

#include "steps/pending.h"

#define STEP_DEVICE_LIMIT 16

/* What the history needs of a step. */
struct step {
    uint64_t number;
    uint64_t start_ns;
    uint64_t paused_ns; /* all pauses before it */
    uint64_t other_ns;  /* since the loop's previous step, and in no step of it */
    uint64_t untold;
    uint64_t slowed_ns; /* by the profiler */
    union figures figures;
    struct main_parts kernels;
    struct main_parts regions;
};

/* Its length without the profiler's cost, which must never pass for a change in the program. */
static inline uint64_t step_net_ns(const struct step *step) {
    return excess(step->figures.named.wall_ns, step->slowed_ns);
}

struct step_with_devices {
    struct step step;
    struct step_device devices[STEP_DEVICE_LIMIT]; /* the first `step_devices.count` */
};

/* The devices that have had work, in the order in which they had it. Any thread may read. */
struct step_devices {
    _Atomic size_t count;
    int indexes[STEP_DEVICE_LIMIT];
};
extern struct step_devices step_devices;

/* A time on the CPU's clock, with the pauses before it. */
struct instant {
    uint64_t ns;
    uint64_t paused_ns;
};

static inline uint64_t recorded_ns(struct instant from, struct instant to) {
    return excess(excess(to.ns, from.ns), excess(to.paused_ns, from.paused_ns));
}

struct loop;

/* False without memory. */
bool step_open(void);

/* Adds the first so many pending entries to the stretch under way, and drops them. */
void step_take(size_t count);

/* Where the entries taken so far end. */
struct instant step_latest_call(void);

/* Ends the stretch as one of that loop's steps. It lasts until `end`, or until its work has run if
 * it doesn't wait for that. A `number` of 0 is the loop's next. */
void step_end(struct loop *loop, struct instant end, uint64_t number, bool calls_lost);

/* Ends it as something else. */
void step_skip(struct instant end);

/* The entries taken between these two are another loop's, though the step goes on after them. */
void step_leave(struct instant at);
void step_return(struct instant at);

/* A step reaches its loop only once the next has shown how long the GPU stayed idle at its end.
 * This hands it over now. */
void step_hand_over(void);

/* At the end of the run. The stretch under way may be another loop, or else the clean-up. */
void step_flush(bool tail_is_a_loop);

/* Forgets everything, and starts the next stretch there. */
void step_clear(struct instant start);

#endif

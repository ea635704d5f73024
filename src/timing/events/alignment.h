/* Finds when the work between two events really ran. Pure arithmetic; one thread at a time.
 * docs/accuracy.md explains the method. */
#ifndef TIMING_EVENTS_ALIGNMENT_H
#define TIMING_EVENTS_ALIGNMENT_H

#include "timing/events/stream_tail.h"
#include "usage/spans.h"

struct bracket {
    struct bracket_times cpu;
    int64_t start_ns; /* the two events, on the GPU's clock */
    int64_t end_ns;
    bool blocking; /* the call returned only after the work had begun */
    bool adjacent; /* no untimed work of its thread lies between it and the bracket before */
    bool hurried;  /* its thread's last call had only just returned */
};

/* What is known of one context's clock. */
struct alignment {
    bool known;
    int64_t offset_ns;     /* GPU time minus CPU time: the lowest bound so far... */
    uint64_t offset_at_ns; /* ...and the CPU time for which it held */
    int64_t estimate_ns;   /* the best guess at it, never above that bound */
    uint64_t estimate_at_ns;
    int64_t lateness_ns;     /* of end events, while start events wait behind earlier work */
    int64_t window_least_ns; /* the lowest bound from them since `estimate_at_ns` */
    int odd_windows_left;    /* before a step in that is taken to last */
    int window_brackets;     /* how many late ones that lowest bound is of */
    uint64_t bracket_at_ns;  /* of the latest bracket */
    uint64_t untimed_ns;     /* the length of the latest stretch without brackets */
    uint64_t first_at_ns;
    int64_t base_ns; /* an earlier estimate, from which the rate of drift is reckoned */
    uint64_t base_at_ns;
    uint64_t tied_at_ns; /* when a start event last met a stream that was idle */
    int64_t record_ns;   /* an undisturbed event record's CPU cost */
    bool event_known;
    int64_t event_ns; /* an event's own time on the GPU */
};

/* Notes that an event which fired at `gpu_ns` had not yet done so at `cpu_ns`. */
void alignment_bound(struct alignment *alignment, int64_t gpu_ns, uint64_t cpu_ns);

/* Whether the estimate fell by more than drift explains, as when the first work that was timed had
 * been queued behind work that was not. */
bool alignment_jumped(const struct alignment *before, const struct alignment *after);

/* Brackets should come in the order of their start events. `next` may be NULL. */
struct span alignment_resolve(struct alignment *alignment, struct stream_tail *tail,
                              const struct bracket *bracket, const struct bracket *next);

#endif

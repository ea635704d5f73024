/* Each device's busy and idle time. The collector writes; any thread may read the totals. */
#ifndef USAGE_BUSY_H
#define USAGE_BUSY_H

#include "usage/idle.h"
#include "usage/interval_union.h"

/* Work waits here until nothing that began before it can still come. */
#define TIMELINE_WINDOW 1024

struct timeline {
    struct cover all;
    struct cover kernels;
    struct cover compute; /* kernels other than NCCL's */
    counter idle_causes_ns[IDLE_CAUSE_COUNT];
    uint64_t latest_end_ns; /* with the work in the window */
    struct piece last;      /* the work that ended last */
    struct piece carried;   /* of the work launched before the reset, that which ends last */
    uint16_t stretch;
    size_t count;
    struct piece window[TIMELINE_WINDOW]; /* a heap, the earliest start first */
};

/* NULL for a device with no timed work, or past the limit on memory. */
const struct timeline *timeline_of(int device);

/* Whether some device has a timeline, and a device without one has had no timed work. */
bool timelines_cover_all(void);

/* No work that is yet to be added starts before `complete_until_ns`. */
void timeline_add(int device, const struct piece *piece, uint64_t complete_until_ns);
void timeline_advance(int device, uint64_t complete_until_ns);

void timelines_clear(void);
void timelines_reset_after_fork(void);

#endif

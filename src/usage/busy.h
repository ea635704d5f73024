/* Each device's busy and idle time. The collector writes; any thread may read the totals. */
#ifndef USAGE_BUSY_H
#define USAGE_BUSY_H

#include "usage/idle.h"
#include "usage/interval_union.h"

/* Work waits here until nothing that began before it can still come. */
#define USAGE_HEAP_LIMIT 1024

struct device_usage {
    int device;
    struct interval_union all;
    struct interval_union kernels;
    struct interval_union compute; /* kernels other than NCCL's */
    counter idle_causes_ns[IDLE_CAUSE_COUNT];
    counter unseen_ns;       /* while the log of calls was full; in neither busy nor idle time */
    _Atomic bool estimated;  /* some of its work was */
    uint64_t latest_end_ns;  /* with the work in the heap */
    struct gpu_work last;    /* the work that ended last */
    struct gpu_work carried; /* of the work launched before the reset, that which ends last */
    uint16_t pause_count;
    size_t count;
    struct gpu_work heap[USAGE_HEAP_LIMIT]; /* a heap, the earliest start first */
};

/* NULL for a device with no timed work, or past the limit on memory. */
const struct device_usage *usage_of(int device);

/* Whether some device has figures, and a device without has had no timed work. */
bool usage_covers_all_devices(void);

/* No work that is yet to be added starts before `complete_until_ns`. */
void usage_add(int device, const struct gpu_work *work, uint64_t complete_until_ns);
void usage_advance(int device, uint64_t complete_until_ns);

void usage_clear(void);

#endif

/* The CPU's waits for the GPU, timed on the calling thread. errno is kept. */
#ifndef RECORD_WAITS_H
#define RECORD_WAITS_H

#include "record/region.h"

#define WAIT_LIMIT 8192

struct wait_row {
    struct key key; /* first: the region. second: the row of `loose_waits` with the same kind */
    counter calls;
    counter wait_ns;
    counter max_ns;
};

extern struct table region_waits;
/* Outside any region, on the main thread [0] and on others [1]. */
extern struct wait_row loose_waits[2][WAIT_KIND_COUNT];

struct wait_call {
    enum wait_kind kind;
    uint64_t called_ns;
};

/* Serves both layers: the outermost wrapper takes the time. */
bool wait_before(struct wait_call *call, const void *real, bool per_thread);
void wait_after(struct wait_call *call, int result);

void waits_clear(void);
void waits_reset_after_fork(void);

#endif

/* A row per kind of wait, region and awaited work. Any thread. */
#ifndef STATE_WAIT_TABLE_H
#define STATE_WAIT_TABLE_H

#include "base/clock.h"
#include "state/kernel.h"

#define WAIT_LIMIT 8192
/* Queries of one event or stream that follow each other this closely are a polling loop. */
#define POLL_PAUSE_NS (2 * MS_NS)

struct wait_sort {
    uint8_t kind;
    uint8_t other_thread; /* outside any region, and not on the main thread */
    uint8_t size_class;   /* keeps a scalar's copies apart from a tensor's */
};

struct wait_row {
    struct key key; /* first: the region. second: the work awaited. text: a struct wait_sort */
    counter calls;
    counter wait_ns;
    counter max_ns;
    counter bytes;
};

extern struct table wait_rows;
/* Past the limit: on the main thread [0] and on others [1]. */
extern struct wait_row folded_waits[2][WAIT_KIND_COUNT];

struct awaited {
    struct kernel *kernel; /* NULL if not known */
    struct region *region;
    uint64_t bytes;
    CUstream stream;
    uint64_t at_ns;
};

/* The latest work on that stream, or on any for NULL, as `state`'s thread would mean it. Any
 * thread. */
struct awaited wait_target(const struct thread_state *state, CUstream stream);

/* The row for a wait that this thread has just made. `state` may be NULL; the row never is. */
struct wait_row *wait_row_for(const struct thread_state *state, enum wait_kind kind,
                              struct awaited awaited);

void waits_clear(void);

#endif

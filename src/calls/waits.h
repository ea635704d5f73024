/* The CPU's waits for the GPU and the driver, timed on the calling thread. errno is kept. */
#ifndef CALLS_WAITS_H
#define CALLS_WAITS_H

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

struct wait_call {
    enum wait_kind kind;
    void *target; /* the stream of a stream's synchronisation; what a poll asks about */
    uint64_t called_ns;
    bool in_pause;
};

/* Serves both layers: the outermost wrapper takes the time. */
bool wait_before(struct wait_call *call, const void *real, bool per_thread);
void wait_after(struct wait_call *call, int result);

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

void wait_count(enum wait_kind kind, struct awaited awaited, uint64_t from_ns, uint64_t to_ns,
                uint64_t calls);

void waits_clear(void);
void waits_reset_after_fork(void);

#endif

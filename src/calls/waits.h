/* The CPU's waits for the GPU and the driver, timed on the calling thread. errno is kept. */
#ifndef CALLS_WAITS_H
#define CALLS_WAITS_H

#include "base/clock.h"
#include "state/wait_table.h"

struct wait_call {
    enum wait_kind kind;
    void *target; /* the stream of a stream's synchronisation; what a poll asks about */
    uint64_t called_ns;
    bool in_pause;
    bool pooled; /* it allocates or frees in a stream's order, from a pool */
};

/* Serves both layers: the outermost wrapper takes the time. */
bool wait_before(struct wait_call *call, const void *real, bool per_thread);
void wait_after(struct wait_call *call, int result);

/* Around a wait or a copy during a pause, so that a hang in it is still seen. If the first returns
 * true, the second must follow the call. */
bool paused_call_begin(enum wait_kind kind);
void paused_call_end(void);

/* Before a call that may block: notes where the program is, and books the time as our own. */
void wait_read_stack(void);

void wait_count(enum wait_kind kind, struct awaited awaited, uint64_t from_ns, uint64_t to_ns,
                uint64_t calls);

#endif

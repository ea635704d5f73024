/* The thread that reads finished events. It may block in the driver for ever, so nobody waits for
 * it without a deadline. Any thread may call these; all but collector_require are
 * async-signal-safe. */
#ifndef COLLECT_COLLECTOR_H
#define COLLECT_COLLECTOR_H

#include "device/context.h"
#include "state/doorbell.h"

enum collector_state collector_start(void);

/* Launches can be timed only while this gives COLLECTOR_RUNNING. */
static inline enum collector_state collector_require(void) {
    enum collector_state state = LOAD(collector_state);
    return LIKELY(state != COLLECTOR_ABSENT) ? state : collector_start();
}

/* Keeps it from ever starting. */
void collector_refuse(void);

/* Other work that has events to read. `collect` is told whether a thread is waiting for it. */
struct collector_client {
    void (*collect)(bool flushing);
    bool (*has_pending)(const struct context *context);
};
extern _Atomic(const struct collector_client *) collector_client;

/* Waits for a whole pass that begins after this call. False at the deadline. */
bool collector_run_pass(uint64_t deadline);

/* Waits until that context's pending work (NULL: all) has been read. False at the deadline. */
bool collector_flush(const struct context *context, uint64_t deadline);

/* Waits until the collector is out of a context that is marked as closing. */
void collector_wait_out_of(const struct context *context, uint64_t deadline);

/* For a process that is ending: times no further launch, reads what finishes by `work_deadline`,
 * and then leaves the driver alone. Returns by `deadline`. */
void collector_close(uint64_t work_deadline, uint64_t deadline);

/* True once collector_close has stopped reading. Until then it still uses every context. */
bool collector_has_left_driver(void);

#endif

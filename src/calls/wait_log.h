/* Puts waits in the log of calls. On the calling thread. */
#ifndef CALLS_WAIT_LOG_H
#define CALLS_WAIT_LOG_H

#include "state/thread.h"

/* `stream` is NULL unless the wait names one. `state` may be NULL. */
void wait_log(struct thread_state *state, enum wait_kind kind, CUstream stream, uint64_t called_ns,
              uint64_t returned_ns);

#endif

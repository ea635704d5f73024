/* How other threads reach the collector: its state, and the call that wakes it. Any thread;
 * async-signal-safe. */
#ifndef STATE_DOORBELL_H
#define STATE_DOORBELL_H

#include "base/wait.h"

enum collector_state {
    COLLECTOR_ABSENT,
    COLLECTOR_RUNNING,
    COLLECTOR_FAILED,
    COLLECTOR_CLOSED
};
extern _Atomic enum collector_state collector_state;

/* Counts the wake-ups that were asked for. The collector sleeps on it. */
extern wait_word collector_requests;
void collector_wake(void);

#endif

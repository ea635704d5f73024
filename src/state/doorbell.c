#include "state/doorbell.h"

#include "base/hooks.h"

_Atomic enum collector_state collector_state;
wait_word collector_requests;

void collector_wake(void) {
    wait_bump(&collector_requests);
}

static void reset_after_fork(void) {
    STORE(collector_state, COLLECTOR_ABSENT);
}
AFTER_FORK(reset_after_fork);

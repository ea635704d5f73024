/* Reads all threads' logs of calls as one sequence, in the order in which they returned. For the
 * collector alone. */
#ifndef USAGE_CALLS_H
#define USAGE_CALLS_H

#include "state/call_log.h"
#include "state/site.h"

struct read_call {
    struct logged_call logged;
    const struct thread_state *thread;
};

/* Begins a walk over the threads that have a state now. */
void calls_begin(void);

/* Takes the next call and tells the observers of it. False if there is none, or if it follows a
 * reset that the collector has yet to follow. */
bool calls_next(struct read_call *call);

bool calls_are_waiting(void);

/* Where a launch or copy is counted. */
static inline struct account call_account(const struct logged_call *call) {
    return call->flags & CALL_HAS_SITE ? account_of((struct site *)call->subject)
                                       : (struct account){.kernel = (struct kernel *)call->subject};
}

#endif

#include "usage/calls.h"

#include "usage/observers.h"
#include "usage/reset.h"

/* Those that may still have calls in this walk. */
static struct thread_state *threads[THREAD_LIMIT];
static size_t thread_count;

void calls_begin(void) {
    thread_count = thread_state_count();
    for (size_t i = 0; i < thread_count; i++) {
        threads[i] = thread_state_at(i);
    }
}

static const struct logged_call *find_earliest(struct thread_state **thread) {
    const struct logged_call *earliest = NULL;
    for (size_t i = thread_count; i-- > 0;) {
        const struct logged_call *call = threads[i] ? call_log_peek(threads[i]) : NULL;
        if (!call) {
            threads[i] = threads[--thread_count];
        } else if (!earliest || call->returned_ns <= earliest->returned_ns) {
            earliest = call;
            *thread = threads[i];
        }
    }
    return earliest;
}

bool calls_are_waiting(void) {
    struct thread_state *thread;
    calls_begin();
    return find_earliest(&thread);
}

static void tell_observers(const struct read_call *read) {
    const struct logged_call *logged = &read->logged;
    struct account account = logged->flags & CALL_IS_WORK
                                 ? call_account(logged)
                                 : (struct account){.region = (struct region *)logged->subject};
    observers_see_call(&(struct call){.kernel = account.kernel,
                                      .region = account.region,
                                      .thread = read->thread,
                                      .wait = logged->wait,
                                      .stream = logged->stream,
                                      .called_ns = logged->called_ns,
                                      .returned_ns = logged->returned_ns,
                                      .pause_count = logged->pause_count,
                                      .after_loss = logged->flags & CALL_AFTER_LOSS});
}

bool calls_next(struct read_call *call) {
    struct thread_state *thread = NULL;
    const struct logged_call *logged = find_earliest(&thread);
    uint16_t epoch = (uint16_t)LOAD(collected_epoch);
    if (!logged || (int16_t)(logged->epoch - epoch) > 0) {
        return false;
    }
    *call = (struct read_call){*logged, thread};
    call_log_take(thread);
    if (call->logged.epoch == epoch) {
        tell_observers(call);
    }
    return true;
}

#include "usage/calls.h"

#include "state/call_log.h"
#include "usage/observers.h"
#include "usage/spans.h"

static struct call decode(const struct thread_state *thread, const struct logged_call *logged) {
    struct call call = {.thread = thread,
                        .wait = logged->wait,
                        .stream = logged->stream,
                        .called_ns = logged->called_ns,
                        .returned_ns = logged->returned_ns,
                        .pause_count = logged->pause_count,
                        .after_loss = logged->flags & CALL_AFTER_LOSS};
    if (logged->flags & CALL_HAS_SITE) {
        const struct site *site = logged->subject;
        call.kernel = site->key.second;
        call.region = site->key.first;
    } else if (logged->flags & CALL_IS_WORK) {
        call.kernel = logged->subject;
    } else {
        call.region = logged->subject;
    }
    return call;
}

/* Drops the threads that have nothing left from the list. NULL once it is empty. */
static struct thread_state *earliest_of(struct thread_state **threads, size_t *count) {
    struct thread_state *earliest = NULL;
    uint64_t earliest_ns = UINT64_MAX;
    for (size_t i = *count; i-- > 0;) {
        const struct logged_call *call = threads[i] ? call_log_peek(&threads[i]->log) : NULL;
        if (!call) {
            threads[i] = threads[--*count];
        } else if (call->returned_ns <= earliest_ns) {
            earliest_ns = call->returned_ns;
            earliest = threads[i];
        }
    }
    return earliest;
}

bool calls_read(void) {
    static struct thread_state *threads[THREAD_LIMIT];
    size_t count = thread_state_count();
    for (size_t i = 0; i < count; i++) {
        threads[i] = thread_state_at(i);
    }
    size_t read = 0;
    for (struct thread_state *thread;
         read < (size_t)LOG_PAGE_LIMIT * LOG_PAGE_CALLS && (thread = earliest_of(threads, &count));
         read++) {
        const struct logged_call *logged = call_log_peek(&thread->log);
        spans_follow_reset();
        if (logged->epoch == (uint16_t)LOAD(collected_epoch)) {
            struct call call = decode(thread, logged);
            observers_see_call(&call);
        }
        call_log_take(&thread->log);
        call_log_release(&thread->log);
    }
    return read > 0;
}

/* Every launch, copy and wait, timed or not, on its way to the collector. Each thread writes a
 * chain of pages without a lock, and the collector gives the pages back. */
#ifndef STATE_CALL_LOG_H
#define STATE_CALL_LOG_H

#include "state/thread.h"

#define LOG_PAGE_CALLS 63
/* The collector, on another core, was the last to touch them. */
#define LOG_PREFETCHED_CALLS 6
/* Pages for calls on their way, beyond the one that each thread holds. */
#define LOG_SHARED_PAGES 384
#define LOG_PAGE_LIMIT (LOG_SHARED_PAGES + THREAD_LIMIT)

enum call_flag {
    CALL_IS_WORK = 1,  /* a launch or a copy */
    CALL_HAS_SITE = 2, /* see `subject` */
    CALL_HAS_CONTEXT = 4,
    CALL_AFTER_LOSS = 8, /* the calls before it found the log full */
    CALL_TIMED = 16,     /* it is in the backlog too, under `ticket` */
    CALL_LEFT_OUT = 32,  /* by the budget or a full backlog, so its GPU time is to be estimated */
    CALL_IN_OWN_REGION = 64,
    CALL_BLOCKS = 128, /* by its nature it returns only once its work has ended, or nearly */
};

struct logged_call {
    uint64_t called_ns; /* both take in the events of a timed launch */
    uint64_t returned_ns;
    const void *subject; /* work's site, or its kernel if it has none; a wait's region */
    CUstream stream;
    uint64_t waited_ever_ns; /* by its thread, for the GPU */
    uint32_t position;       /* see budget.h */
    uint32_t ticket;
    uint32_t own_ns; /* the library's time on the thread since its previous call in the log */
    uint16_t batch;  /* the index of the one that has `ticket` */
    uint16_t epoch;
    uint16_t pause_count;
    uint8_t wait;    /* an enum wait_kind, or WAIT_KIND_COUNT */
    uint8_t context; /* an index of `contexts` */
    uint8_t flags;
};

struct log_page {
    _Atomic uint32_t published;
    _Atomic(struct log_page *) next;
    _Alignas(CACHE_LINE_BYTES) struct logged_call calls[LOG_PAGE_CALLS];
};

/* For the calling thread. */
struct logged_call *call_log_turn_page(struct thread_log *log);

/* Lets the collector see the call that was added last. */
static inline void call_log_publish(struct thread_log *log) {
    if (LIKELY(log->page)) {
        STORE(log->page->published, log->written);
    }
}

/* The place for one more call, or NULL if the log is full. Add `log->flags` to its flags. */
static inline struct logged_call *call_log_add(struct thread_log *log) {
    if (UNLIKELY(!log->page || log->written == LOG_PAGE_CALLS)) {
        return call_log_turn_page(log);
    }
    log->flags = 0;
    struct logged_call *call = &log->page->calls[log->written++];
    __builtin_prefetch((const void *)((uintptr_t)call + LOG_PREFETCHED_CALLS * sizeof *call), 1);
    return call;
}

/* The library's time on the thread that is not in the log yet. */
static inline uint32_t call_log_take_own_ns(struct thread_state *state) {
    uint64_t ns = LOAD(state->overhead_ns) - state->log.overhead_ns;
    state->log.overhead_ns += ns;
    return (uint32_t)lesser(ns, UINT32_MAX);
}

/* The call that was added last, unless it found the log full or has been published. */
static inline struct logged_call *call_log_unpublished(struct thread_log *log) {
    bool held = log->page && LOAD(log->page->published) != log->written;
    return held ? &log->page->calls[log->written - 1] : NULL;
}

/* Whether calls will soon be lost unless the collector takes some. */
bool call_log_is_nearly_full(void);

/* For the collector. The thread's oldest call that has not been taken, or NULL. Its memory may be
 * reused after the next peek that follows its taking. */
const struct logged_call *call_log_peek(const struct thread_state *thread);
void call_log_take(const struct thread_state *thread);

#endif

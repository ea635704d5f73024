/* The CUPTI back end: matches activity records with the backlog's work, by correlation id. */
#ifndef TIMING_CUPTI_MATCH_H
#define TIMING_CUPTI_MATCH_H

#include "state/backlog.h"
#include "timing/cupti/session.h"

/* For the calling thread: whether CUPTI will time its next call. */
bool activity_arm(const void *handle, enum handle_kind kind, uint64_t size, uint32_t epoch);

/* A graph's records can't be counted, so only an end event tells that there are no more. A hang
 * needs one too, since CUPTI keeps the records of finished work behind the kernel that is stuck. */
static inline bool activity_needs_end_event(bool is_graph) {
    return is_graph || settings.hang_ns;
}

/* For the collector. A pass begins, reviews all the work that has an id, then tries to settle each
 * piece, and ends. The `last` one takes what CUPTI has even if other work is still running. */
void activity_begin_pass(bool last);
void activity_review(const struct batch *batch, const struct pending_work *work);
/* Returns whether the work is now settled, as timed or as lost. */
bool activity_settle(const struct batch *batch, const struct pending_work *work);
void activity_end_pass(void);

/* Any thread. Waits a little for the work in flight, then leaves CUPTI for good. errno is kept. */
void activity_give_up(const char *reason);

/* What GPUTIME_BACKEND has come to. Any thread. */
static inline enum backend activity_backend(void) {
    bool replaced = settings.backend == BACKEND_CUPTI && LOAD(cupti_state) > CUPTI_RUNNING;
    return replaced ? BACKEND_EVENTS : settings.backend;
}

#endif

/* The sources of GPU times, behind one interface. Callers use the source_* functions; a new source
 * is one more row in source.c. */
#ifndef TIMING_SOURCE_H
#define TIMING_SOURCE_H

#include "timing/work.h"

struct source {
    /* On the program's thread, around the real call. `slot` is the next free one of `batch`. A
     * false `begin` lets the next source try; a false `end` leaves the work untimed. */
    bool (*begin)(struct submission *work, const struct batch *batch, struct pending_work *slot);
    bool (*end)(struct submission *work, struct pending_work *slot);
    enum untimed_reason failure; /* why, after a false `end` */

    /* On the collector. Calls span_add or span_lost for each of its slots that has finished, marks
     * it as read, and flushes the spans. In the `last` pass no event may be read. */
    void (*collect)(bool last);
};

/* Sets work->batch if a source will time the work. Otherwise returns why none will. */
enum untimed_reason source_begin(struct submission *work, struct batch *batch);
/* Clears work->batch, and sets work->reason, if the source fails after all. */
void source_end(struct submission *work);
void sources_collect(bool last);

/* What GPUTIME_BACKEND has come to. Any thread. */
enum backend source_backend(void);

/* CUPTI costs the same whether or not its records are used, so the budget is for events alone. */
static inline bool source_is_budgeted(void) {
    return LIKELY(settings.backend == BACKEND_EVENTS) || source_backend() == BACKEND_EVENTS;
}

/* The collector's call that reads the last work. A source whose own library shuts down in an exit
 * handler registers this after it, so that it runs first. */
extern void (*_Atomic source_exit_handler)(void);

#endif

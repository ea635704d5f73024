/* The events that belong to the backlog's slots. Both sources use them. */
#ifndef TIMING_SLOT_EVENTS_H
#define TIMING_SLOT_EVENTS_H

#include "timing/work.h"

/* For the calling thread; errno is kept. */
bool slot_create_events(struct submission *work, const struct batch *batch,
                        struct pending_work *slot);

static inline bool slot_require_events(struct submission *work, const struct batch *batch,
                                       struct pending_work *slot) {
    return LIKELY(slot->events[EVENT_START] && slot->events[EVENT_END]) ||
           slot_create_events(work, batch, slot);
}

static inline bool slot_record(CUevent event, CUstream stream) {
    int saved_errno = errno;
    CUresult result = DRIVER(event_record, event, stream);
    errno = saved_errno;
    return result == CUDA_SUCCESS;
}

/* The rest is for the collector. It enters a batch's context before it uses the events, asks
 * slots_may_query before each driver call, and leaves at the end of its walk over the batches. */
bool slots_enter(const struct batch *batch);
bool slots_may_query(const struct batch *batch);
void slots_leave(void);

/* Whether the slot's end event has fired, or can't be asked about for an error. */
bool slot_has_ended(const struct batch *batch, struct pending_work *slot);

/* A stream runs in order. Once some work on it is found running, its later work need not be asked
 * about until the next walk. */
void slots_note_running(const struct batch *batch, CUstream stream);
bool slots_are_behind_running(const struct batch *batch, CUstream stream);

/* Drops the events of free batches whose context is gone, or of all free batches if a thread found
 * none for its own context. */
void slots_drop_unwanted_events(void);

#endif

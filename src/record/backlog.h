/* Launches on their way from the calling threads to the collector, without a lock.
 *
 * A batch is a run of slots, each with its own pair of events, all of one context. One thread
 * fills it; the collector reads it and sets it free, events and all. So the batches are also the
 * pool of events. */
#ifndef RECORD_BACKLOG_H
#define RECORD_BACKLOG_H

#include "device/alignment.h"
#include "device/context.h"
#include "record/kernel.h"

#define BATCH_SLOTS 32
#define BATCH_LIMIT 1024

enum {
    EVENT_START,
    EVENT_END
};

struct pending_work {
    CUevent events[2];
    CUstream stream;
    struct kernel *kernel;
    struct tally *share;
    struct bracket_times cpu;
    bool blocking;
    uint64_t unfinished_at_ns; /* the collector's: when it last saw the end event pending */
};

enum batch_state {
    BATCH_FREE,
    BATCH_CLAIMED,
    BATCH_FILLING,
    BATCH_CLOSED
};

struct batch {
    _Atomic enum batch_state state;
    _Atomic uint32_t published; /* slots that the collector may read */
    _Atomic uint64_t serial;    /* of the context that holds the events; 0 for none */
    struct context *context;
    struct thread_state *thread;
    uint64_t sequence;
    uint32_t collected; /* the collector's: a bit per slot */
    struct pending_work slots[BATCH_SLOTS];
};

/* For the calling thread. Returns the batch whose next slot is free, or NULL if there is none. */
struct batch *backlog_reserve(struct thread_state *state, struct context *context);
void backlog_publish(struct thread_state *state, struct batch *batch);
void backlog_leave(struct thread_state *state);

/* For the collector. */
size_t backlog_batch_count(void);
struct batch *backlog_batch_at(size_t index);
void backlog_set_free(struct batch *batch);
/* True once after a thread found free batches, but all with another context's events. */
bool backlog_wants_events_dropped(void);

uint64_t backlog_oldest_unread_ns(int device);

void backlog_reset_after_fork(void);

#endif

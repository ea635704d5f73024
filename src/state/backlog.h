/* Launches on their way from the calling threads to the collector, without a lock.
 *
 * A batch is a run of slots, each with its own pair of events, all of one context. One thread
 * fills it; the collector reads it and sets it free, events and all. So the batches are also the
 * pool of events. */
#ifndef STATE_BACKLOG_H
#define STATE_BACKLOG_H

#include "device/context.h"
#include "state/site.h"

#define BATCH_SLOTS 32
#define BATCH_LIMIT 1024

enum {
    EVENT_START,
    EVENT_END
};

/* CPU timestamps around: record the start event, make the call, record the end event. */
struct bracket_times {
    uint64_t before_ns;
    uint64_t called_ns;
    uint64_t returned_ns;
    uint64_t after_ns;
};

enum source_id {
    SOURCE_EVENTS,
    SOURCE_CUPTI
};

/* One launch or copy whose GPU time is still to come. */
struct pending_work {
    CUevent events[2];
    CUstream stream;
    struct account account;
    struct bracket_times cpu;
    struct lead_in lead_in;
    uint64_t waited_ever_ns;
    uint64_t trace_id;
    uint32_t own_ns;
    uint32_t epoch;
    uint32_t correlation; /* CUPTI's id of the call */
    uint32_t stream_life; /* tells apart the streams that have had this handle */
    uint16_t pause_count;
    uint8_t source; /* an enum source_id */
    bool blocking : 1;
    bool follows_timed : 1;
    bool hurried : 1;
    bool in_own_region : 1;
    bool is_graph : 1;
    bool after_loss : 1; /* the log of calls was full just before it */
    bool
        has_started; /* nothing untimed is ahead of it, or the collector saw its start event fire */
    bool has_ended;  /* the collector's: it only waits for CUPTI's record */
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
    int device;
    uint16_t index;
    _Atomic bool has_many_streams;
    _Atomic uint32_t collected; /* the collector's: a bit per slot */
    struct pending_work slots[BATCH_SLOTS];
};

/* For the calling thread. Returns the batch whose next slot is free, or NULL if there is none. */
struct batch *backlog_reserve(struct thread_state *state, struct context *context);
void backlog_publish(struct thread_state *state, struct batch *batch);

/* For the collector. */
size_t backlog_batch_count(void);
struct batch *backlog_batch_at(size_t index);
void backlog_set_free(struct batch *batch);
void backlog_mark_read(struct batch *batch, const struct pending_work *work);
/* Lists the batches that threads have taken, the oldest first, and returns how many. */
size_t backlog_list_in_use(struct batch *list[BATCH_LIMIT]);
/* True once after a thread found free batches, but all with another context's events. */
bool backlog_wants_events_dropped(void);

/* Any thread. A bit for each slot that waits for the collector; `batch` may be NULL. */
static inline uint32_t backlog_unread(const struct batch *batch) {
    return batch ? (uint32_t)((UINT64_C(1) << LOAD(batch->published)) - 1) & ~LOAD(batch->collected)
                 : 0;
}
/* Those of them that one source times. */
uint32_t backlog_unread_of(const struct batch *batch, enum source_id source);
bool backlog_has_unread(void);

static inline struct pending_work *backlog_next_slot(struct batch *batch) {
    return &batch->slots[LOAD(batch->published)];
}

/* Names one use of a slot, so that the log of calls can refer to it. */
static inline uint32_t backlog_ticket(const struct batch *batch, const struct pending_work *slot) {
    return (uint32_t)(batch->sequence * BATCH_SLOTS + (uint64_t)(slot - batch->slots));
}

/* For the collector. Whether that ticket, of the batch with that index, is still unread. */
bool backlog_holds(uint16_t index, uint32_t ticket);

static inline bool batch_context_is_gone(const struct batch *batch) {
    return LOAD(batch->serial) != LOAD(batch->context->serial);
}

#endif

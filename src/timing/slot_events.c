#include "timing/slot_events.h"

#include "base/hooks.h"
#include "device/visit.h"

#define RUNNING_STREAMS 64

static struct visit visit;
static uint64_t visited_serial; /* 0 outside a visit */

static struct {
    const struct batch *batch;
    CUstream stream;
} running[RUNNING_STREAMS];
static size_t running_count;

SLOW_PATH bool slot_create_events(struct submission *work, const struct batch *batch,
                                  struct pending_work *slot) {
    CUresult result;
    AS_SETUP(work, result = context_create_events(batch->context, slot->events, 2));
    return result == CUDA_SUCCESS;
}

static bool may_call(const struct batch *batch) {
    return visit_is_allowed(LOAD(batch->serial));
}

static void end_visit(void) {
    if (visited_serial != 0 && !visits_forbidden()) {
        visit_end(visit);
    }
    visited_serial = 0;
    visit_announce(NULL);
}

bool slots_enter(const struct batch *batch) {
    if (visited_serial == LOAD(batch->serial)) {
        return may_call(batch);
    }
    end_visit();
    visit_announce(batch->context);
    if (!may_call(batch)) {
        return false;
    }
    visit = visit_begin(LOAD(batch->context->handle));
    visited_serial = LOAD(batch->serial);
    return true;
}

bool slots_may_query(const struct batch *batch) {
    return may_call(batch) && (visit.relaxed || LOAD(captures_open) == 0);
}

void slots_leave(void) {
    end_visit();
    running_count = 0;
}

bool slot_has_ended(const struct batch *batch, struct pending_work *slot) {
    if (!slots_may_query(batch)) {
        return false;
    }
    uint64_t asked_ns = clock_now_ns();
    bool ended = DRIVER(event_query, slot->events[EVENT_END]) != CUDA_ERROR_NOT_READY;
    slot->unfinished_at_ns = ended ? slot->unfinished_at_ns : asked_ns;
    return ended;
}

void slots_note_running(const struct batch *batch, CUstream stream) {
    if (running_count < RUNNING_STREAMS) {
        running[running_count].batch = batch;
        running[running_count++].stream = stream;
    }
}

bool slots_are_behind_running(const struct batch *batch, CUstream stream) {
    for (size_t i = 0; i < running_count; i++) {
        const struct batch *earlier = running[i].batch;
        if (running[i].stream == stream && earlier->thread == batch->thread &&
            earlier->context == batch->context) {
            return true;
        }
    }
    return false;
}

/* Makes a free batch fit for any context, if its own is gone or `destroy` is set. */
static void drop_events(struct batch *batch, bool destroy) {
    enum batch_state expected = BATCH_FREE;
    if (LOAD(batch->serial) == 0 ||
        !atomic_compare_exchange_strong(&batch->state, &expected, BATCH_CLAIMED)) {
        return;
    }
    if (batch_context_is_gone(batch) || (destroy && slots_enter(batch))) {
        for (size_t i = 0; i < 2 * (size_t)BATCH_SLOTS; i++) {
            CUevent *event = &batch->slots[i / 2].events[i % 2];
            if (*event && may_call(batch)) {
                DRIVER(event_destroy, *event);
            }
            *event = NULL;
        }
        STORE(batch->serial, 0);
    }
    backlog_set_free(batch);
}

void slots_drop_unwanted_events(void) {
    bool destroy = backlog_wants_events_dropped();
    for (size_t i = 0; i < backlog_batch_count(); i++) {
        struct batch *batch = backlog_batch_at(i);
        if (batch && LOAD(batch->state) == BATCH_FREE &&
            (destroy || !context_is_live(LOAD(batch->serial)))) {
            drop_events(batch, destroy);
        }
    }
    slots_leave();
}

static void reset_after_fork(void) {
    visited_serial = 0;
    running_count = 0;
}
AFTER_FORK(reset_after_fork);

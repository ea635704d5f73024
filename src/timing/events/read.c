#include "timing/events/read.h"

#include "timing/events/correct.h"
#include "timing/events/event_clock.h"
#include "timing/slot_events.h"
#include "usage/spans.h"

static struct {
    uint64_t serial;
    struct event_clock clock;
} clocks[CONTEXT_LIMIT];

bool events_begin(struct submission *work, const struct batch *batch, struct pending_work *slot) {
    if (!slot_require_events(work, batch, slot)) {
        return false;
    }
    submission_begin_timing(work);
    if (UNLIKELY(!slot_record(slot->events[EVENT_START], work->stream))) {
        /* The context may have changed by a call that we don't wrap. */
        streams_forget(&this_thread.state->streams);
        return false;
    }
    return true;
}

bool events_end(struct submission *work, struct pending_work *slot) {
    return slot_record(slot->events[EVENT_END], work->stream);
}

static CUresult read_pair(struct batch *batch, struct pending_work *work) {
    size_t index = (size_t)(batch->context - contexts);
    if (clocks[index].serial != LOAD(batch->serial)) {
        clocks[index].serial = LOAD(batch->serial);
        clocks[index].clock = (struct event_clock){0};
    }
    struct event_clock *clock = &clocks[index].clock;
    int64_t start_ns = 0;
    int64_t length_ns = 0;
    CUresult result = slots_may_query(batch) ? event_elapsed_ns(work->events[EVENT_START],
                                                                work->events[EVENT_END], &length_ns)
                                             : CUDA_ERROR_NOT_READY;
    if (result == CUDA_SUCCESS) {
        result = slots_may_query(batch)
                     ? event_clock_read(clock, &work->events[EVENT_START], &start_ns)
                     : CUDA_ERROR_NOT_READY;
    }
    if (result == CUDA_SUCCESS) {
        correct_add(batch, work, clock->era, start_ns, start_ns + (length_ns > 0 ? length_ns : 0));
    }
    return result;
}

/* How many of a stream's slots, oldest first, have ended. Most often all have, or none, so the last
 * and the first are asked before a binary search. */
static size_t count_ended(struct batch *batch, const uint8_t *order, size_t count) {
    size_t ended = 0;
    size_t pending = count;
    for (size_t at = count - 1; ended < pending;) {
        if (!slot_has_ended(batch, &batch->slots[order[at]])) {
            pending = at;
        } else {
            ended = at + 1;
        }
        at = ended == 0 ? 0 : ended + (pending - ended) / 2;
    }
    return ended;
}

/* Tells whether a hang is in this work or in untimed work ahead of it. */
static void note_if_started(const struct batch *batch, struct pending_work *work) {
    if (settings.hang_ns && !work->has_started && slots_may_query(batch)) {
        work->has_started = DRIVER(event_query, work->events[EVENT_START]) == CUDA_SUCCESS;
    }
}

/* `slots` has a bit for each uncollected slot of one stream. */
static void read_stream(struct batch *batch, uint32_t slots) {
    CUstream stream = batch->slots[__builtin_ctz(slots)].stream;
    if (slots_are_behind_running(batch, stream)) {
        return;
    }
    uint8_t order[BATCH_SLOTS];
    size_t count = 0;
    for (; slots; slots &= slots - 1) {
        order[count++] = (uint8_t)__builtin_ctz(slots);
    }
    size_t read = 0;
    for (size_t ended = count_ended(batch, order, count); read < ended; read++) {
        struct pending_work *work = &batch->slots[order[read]];
        /* Without a working query, the reading itself tells whether the pair has finished. */
        CUresult result = read_pair(batch, work);
        if (result == CUDA_ERROR_NOT_READY) {
            break;
        }
        if (result != CUDA_SUCCESS) {
            span_lost(work, UNTIMED_DRIVER_ERROR);
        }
        backlog_mark_read(batch, work);
    }
    if (read < count) {
        slots_note_running(batch, stream);
        note_if_started(batch, &batch->slots[order[read]]);
    }
}

static uint32_t slots_on_stream(const struct batch *batch, uint32_t slots, CUstream stream) {
    uint32_t found = 0;
    for (; slots; slots &= slots - 1) {
        found |= batch->slots[__builtin_ctz(slots)].stream == stream ? slots & -slots : 0;
    }
    return found;
}

static void read_finished(struct batch *batch) {
    uint32_t waiting = backlog_unread_of(batch, SOURCE_EVENTS);
    for (; waiting && batch_context_is_gone(batch); waiting &= waiting - 1) {
        const struct pending_work *work = &batch->slots[__builtin_ctz(waiting)];
        span_lost(work, UNTIMED_CONTEXT_GONE);
        backlog_mark_read(batch, work);
    }
    while (waiting && slots_enter(batch)) {
        uint32_t slots =
            slots_on_stream(batch, waiting, batch->slots[__builtin_ctz(waiting)].stream);
        read_stream(batch, slots);
        waiting &= ~slots;
    }
}

void events_collect(bool last) {
    struct batch *batches[BATCH_LIMIT];
    size_t count = last ? 0 : backlog_list_in_use(batches);
    for (size_t i = 0; i < count; i++) {
        read_finished(batches[i]);
    }
    slots_leave();
    correct_flush();
}

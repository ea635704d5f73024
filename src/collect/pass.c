#include "collect/pass.h"

#include "base/clock.h"
#include "base/sort.h"
#include "collect/hang.h"
#include "device/capture.h"
#include "state/backlog.h"
#include "timing/cupti/match.h"
#include "timing/events/event_clock.h"
#include "usage/spans.h"

#define STALLED_STREAMS 64

static struct {
    uint64_t serial;
    struct event_clock clock;
} clocks[CONTEXT_LIMIT];

static _Atomic(const struct context *) entered;
static uint64_t entered_serial;
static _Atomic bool forbidden;
static _Atomic bool work_left[CONTEXT_LIMIT];
static bool relaxed;

/* What one pass has learnt. A stream runs in order, so its later work need not be asked about. */
struct pass {
    bool active;
    bool left[CONTEXT_LIMIT];
    size_t stalled_count;
    struct {
        const struct batch *batch;
        CUstream stream;
    } stalled[STALLED_STREAMS];
};

static bool may_call(const struct batch *batch) {
    return !atomic_load(&forbidden) && context_is_usable(batch->context, LOAD(batch->serial));
}

static void leave_context(void) {
    if (entered_serial != 0 && !atomic_load(&forbidden)) {
        DRIVER(context_set, NULL);
    }
    entered_serial = 0;
    atomic_store(&entered, NULL);
}

/* A thread that destroys the context marks it and then looks at `entered`; we do the reverse. */
static bool enter_context(const struct batch *batch) {
    if (entered_serial == LOAD(batch->serial)) {
        return may_call(batch);
    }
    leave_context();
    atomic_store(&entered, batch->context);
    if (!may_call(batch)) {
        return false;
    }
    /* In the default mode our queries would invalidate another thread's capture. */
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    DRIVER(context_set, LOAD(batch->context->handle));
    relaxed = relaxed || DRIVER(capture_mode, &mode) == CUDA_SUCCESS;
    entered_serial = LOAD(batch->serial);
    return true;
}

static bool may_query(const struct batch *batch) {
    return may_call(batch) && (relaxed || LOAD(captures_open) == 0);
}

static CUresult query(struct batch *batch, struct pending_work *work) {
    if (!may_query(batch)) {
        return CUDA_ERROR_NOT_READY;
    }
    uint64_t asked_ns = clock_now_ns();
    CUresult result = DRIVER(event_query, work->events[EVENT_END]);
    work->unfinished_at_ns = result == CUDA_ERROR_NOT_READY ? asked_ns : work->unfinished_at_ns;
    return result;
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
    CUresult result = may_query(batch) ? event_elapsed_ns(work->events[EVENT_START],
                                                          work->events[EVENT_END], &length_ns)
                                       : CUDA_ERROR_NOT_READY;
    if (result == CUDA_SUCCESS) {
        result = may_query(batch) ? event_clock_read(clock, &work->events[EVENT_START], &start_ns)
                                  : CUDA_ERROR_NOT_READY;
    }
    if (result == CUDA_SUCCESS) {
        settle_add(batch, work, clock->era, start_ns, start_ns + (length_ns > 0 ? length_ns : 0));
    }
    return result;
}

static bool is_stalled(const struct pass *pass, const struct batch *batch, CUstream stream) {
    for (size_t i = 0; i < pass->stalled_count; i++) {
        const struct batch *earlier = pass->stalled[i].batch;
        if (pass->stalled[i].stream == stream && earlier->thread == batch->thread &&
            earlier->context == batch->context) {
            return true;
        }
    }
    return false;
}

static void note_stalled(struct pass *pass, const struct batch *batch, CUstream stream) {
    if (pass->stalled_count < STALLED_STREAMS) {
        pass->stalled[pass->stalled_count].batch = batch;
        pass->stalled[pass->stalled_count++].stream = stream;
    }
}

/* How many of a stream's slots, oldest first, may be read. The first is tried before the search,
 * since a stream that has not moved is asked about at every pass. */
static size_t count_ended(struct batch *batch, const uint8_t *order, size_t count) {
    size_t ended = 0;
    size_t pending = count;
    for (size_t at = count - 1; ended < pending;) {
        if (query(batch, &batch->slots[order[at]]) == CUDA_ERROR_NOT_READY) {
            pending = at;
        } else {
            ended = at + 1;
        }
        at = ended == 0 ? 0 : ended + (pending - ended) / 2;
    }
    return ended;
}

/* `slots` has a bit for each uncollected slot of one stream. */
static void harvest_stream(struct pass *pass, struct batch *batch, uint32_t slots) {
    CUstream stream = batch->slots[__builtin_ctz(slots)].stream;
    if (is_stalled(pass, batch, stream)) {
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
            settle_lost(work, UNTIMED_DRIVER_ERROR);
        }
        STORE(batch->collected, LOAD(batch->collected) | 1U << order[read]);
    }
    if (read < count) {
        note_stalled(pass, batch, stream);
    }
}

static uint32_t slots_on_stream(const struct batch *batch, uint32_t slots, CUstream stream) {
    uint32_t found = 0;
    for (; slots; slots &= slots - 1) {
        found |= batch->slots[__builtin_ctz(slots)].stream == stream ? slots & -slots : 0;
    }
    return found;
}

static bool context_is_gone(const struct batch *batch) {
    return LOAD(batch->serial) != LOAD(batch->context->serial);
}

/* Asks about a stream's work only up to the first that is still running. */
static bool end_event_fired(struct pass *pass, struct batch *batch, struct pending_work *work) {
    if (!activity_needs_end_event(work->is_graph) || is_stalled(pass, batch, work->stream) ||
        !enter_context(batch)) {
        return false;
    }
    bool ended = query(batch, work) != CUDA_ERROR_NOT_READY;
    if (!ended) {
        note_stalled(pass, batch, work->stream);
    }
    return ended;
}

static uint32_t traced_among(const struct batch *batch, uint32_t slots) {
    uint32_t found = 0;
    for (; slots && settings.backend == BACKEND_CUPTI; slots &= slots - 1) {
        found |= batch->slots[__builtin_ctz(slots)].correlation != 0 ? slots & -slots : 0;
    }
    return found;
}

/* The work that CUPTI times. Its records outlive a context. */
static void harvest_traced(struct pass *pass, struct batch *const *batches, size_t count) {
    static uint32_t reviewed[BATCH_LIMIT];
    for (size_t i = 0; i < count; i++) {
        struct batch *batch = batches[i];
        reviewed[i] = traced_among(batch, backlog_unread(batch));
        pass->active = pass->active || reviewed[i];
        for (uint32_t slots = reviewed[i]; slots; slots &= slots - 1) {
            struct pending_work *work = &batch->slots[__builtin_ctz(slots)];
            work->has_ended =
                work->has_ended || context_is_gone(batch) || end_event_fired(pass, batch, work);
            activity_review(batch, work);
        }
    }
    for (size_t i = 0; i < count; i++) {
        for (uint32_t slots = reviewed[i]; slots; slots &= slots - 1) {
            if (activity_settle(batches[i], &batches[i]->slots[__builtin_ctz(slots)])) {
                STORE(batches[i]->collected, LOAD(batches[i]->collected) | (slots & -slots));
            }
        }
    }
}

/* Returns false once the batch is free for another thread to take. */
static bool harvest_batch(struct pass *pass, struct batch *batch) {
    bool closed = LOAD(batch->state) == BATCH_CLOSED;
    uint32_t published = (uint32_t)((UINT64_C(1) << LOAD(batch->published)) - 1);
    uint32_t waiting = published & ~LOAD(batch->collected);
    pass->active = pass->active || waiting;
    waiting &= ~traced_among(batch, waiting);
    for (; waiting && context_is_gone(batch); waiting &= waiting - 1) {
        settle_lost(&batch->slots[__builtin_ctz(waiting)], UNTIMED_CONTEXT_GONE);
        STORE(batch->collected, LOAD(batch->collected) | (waiting & -waiting));
    }
    while (waiting && enter_context(batch)) {
        uint32_t slots =
            slots_on_stream(batch, waiting, batch->slots[__builtin_ctz(waiting)].stream);
        harvest_stream(pass, batch, slots);
        waiting &= ~slots;
    }
    if (LOAD(batch->collected) != published) {
        pass->left[batch->context - contexts] = true;
    } else if (closed) {
        backlog_set_free(batch);
        return false;
    }
    return true;
}

/* Makes a free batch fit for any context, if its own is gone or `destroy` is set. */
static void drop_events(struct batch *batch, bool destroy) {
    enum batch_state expected = BATCH_FREE;
    if (LOAD(batch->serial) == 0 ||
        !atomic_compare_exchange_strong(&batch->state, &expected, BATCH_CLAIMED)) {
        return;
    }
    if (context_is_gone(batch) || (destroy && enter_context(batch))) {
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

static bool taken_earlier(const void *a, const void *b) {
    return ((const struct batch *)a)->sequence < ((const struct batch *)b)->sequence;
}

bool harvest(void) {
    struct pass pass = {0};
    struct batch *in_use[BATCH_LIMIT];
    size_t count = 0;
    bool destroy = backlog_wants_events_dropped();
    activity_begin_pass(false);
    for (size_t i = 0; i < backlog_batch_count(); i++) {
        struct batch *batch = backlog_batch_at(i);
        enum batch_state state = batch ? LOAD(batch->state) : BATCH_CLAIMED;
        if (state == BATCH_FILLING || state == BATCH_CLOSED) {
            in_use[count++] = batch;
        } else if (state == BATCH_FREE && (destroy || !context_is_live(LOAD(batch->serial)))) {
            drop_events(batch, destroy);
        }
    }
    sort_pointers(in_use, count, taken_earlier);
    if (settings.hang_ns) {
        hang_observe(in_use, count);
    }
    harvest_traced(&pass, in_use, count);
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        in_use[left] = in_use[i];
        left += harvest_batch(&pass, in_use[i]);
    }
    if (settings.hang_ns) {
        hang_observe(in_use, left);
    }
    leave_context();
    settle_all();
    activity_end_pass();
    for (size_t i = 0; i < CONTEXT_LIMIT; i++) {
        STORE(work_left[i], pass.left[i]);
    }
    return pass.active;
}

/* CUPTI keeps finished work back while any in the same buffer is running. */
void harvest_finish(void) {
    if (settings.backend == BACKEND_CUPTI && backlog_has_unread()) {
        struct batch *batches[BATCH_LIMIT];
        size_t count = backlog_batch_count();
        for (size_t i = 0; i < count; i++) {
            batches[i] = backlog_batch_at(i);
        }
        activity_begin_pass(true);
        harvest_traced(&(struct pass){0}, batches, count);
        leave_context();
    }
    settle_finish();
}

bool harvest_left_work(const struct context *context) {
    for (size_t i = 0; i < CONTEXT_LIMIT; i++) {
        if (LOAD(work_left[i]) && (!context || context == &contexts[i])) {
            return true;
        }
    }
    return false;
}

bool harvest_is_in(const struct context *context) {
    const struct context *present = atomic_load(&entered);
    return present && (!context || present == context);
}

void harvest_forbid_driver(void) {
    atomic_store(&forbidden, true);
}

void harvest_reset_after_fork(void) {
    atomic_store(&entered, NULL);
    atomic_store(&forbidden, false);
    entered_serial = 0;
    relaxed = false;
    cupti_reset_after_fork();
    settle_reset_after_fork();
}

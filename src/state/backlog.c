#include "state/backlog.h"

#include "base/hooks.h"
#include "base/sort.h"
#include "state/doorbell.h"

/* At a real driver's pace the collector's own period is enough, and no launch makes a system call.
 * Only past this many batches in use is it woken, each time so many more have been taken. */
#define CROWDED_BATCHES 256
#define BATCHES_PER_WAKE 32
#define BATCHES_PER_CHUNK (ARENA_CHUNK_BYTES / sizeof(struct batch))

static struct arena memory = {.quota_bytes =
                                  (BATCH_LIMIT / BATCHES_PER_CHUNK + 1) * ARENA_CHUNK_BYTES};
static _Atomic(struct batch *) batches[BATCH_LIMIT];
static _Atomic size_t batches_used;
static _Atomic int batches_free;
static _Atomic size_t last_taken;
static _Atomic uint64_t last_sequence;
static _Atomic bool starved;

size_t backlog_batch_count(void) {
    size_t count = LOAD(batches_used);
    return count < BATCH_LIMIT ? count : BATCH_LIMIT;
}

struct batch *backlog_batch_at(size_t index) {
    return LOAD(batches[index]);
}

static bool suits(const struct batch *batch, uint64_t serial) {
    return LOAD(batch->serial) == serial || LOAD(batch->serial) == 0;
}

static struct batch *take_free(uint64_t serial) {
    size_t count = LOAD(batches_free) > 0 ? backlog_batch_count() : 0;
    /* Batches come free in the order they were taken, so the search goes on from the last. */
    for (size_t i = 0, at = LOAD(last_taken); i < count; i++) {
        at = at + 1 < count ? at + 1 : 0;
        struct batch *batch = backlog_batch_at(at);
        enum batch_state expected = BATCH_FREE;
        if (batch && LOAD(batch->state) == BATCH_FREE && suits(batch, serial) &&
            atomic_compare_exchange_strong(&batch->state, &expected, BATCH_CLAIMED)) {
            if (suits(batch, serial)) {
                atomic_fetch_sub(&batches_free, 1);
                STORE(last_taken, at);
                return batch;
            }
            STORE(batch->state, BATCH_FREE);
        }
    }
    return NULL;
}

static struct batch *take_new(void) {
    struct batch *batch =
        LOAD(batches_used) < BATCH_LIMIT ? arena_alloc(&memory, sizeof *batch) : NULL;
    size_t index = batch ? atomic_fetch_add(&batches_used, 1) : BATCH_LIMIT;
    if (index >= BATCH_LIMIT) {
        return NULL;
    }
    batch->index = (uint16_t)index;
    STORE(batch->state, BATCH_CLAIMED);
    STORE(batches[index], batch);
    return batch;
}

static struct batch *take(struct thread_state *state, struct context *context, uint64_t serial) {
    struct batch *batch = take_free(serial);
    if (!batch && !(batch = take_new())) {
        if (LOAD(batches_free) > 0 && !atomic_exchange(&starved, true)) {
            collector_wake();
        }
        return NULL;
    }
    batch->context = context;
    batch->device = LOAD(context->device);
    batch->thread = state;
    batch->sequence = atomic_fetch_add(&last_sequence, 1) + 1;
    if (batch->sequence % BATCHES_PER_WAKE == 0 &&
        (int)backlog_batch_count() - LOAD(batches_free) > CROWDED_BATCHES) {
        collector_wake();
    }
    STORE(batch->serial, serial);
    STORE(batch->state, BATCH_FILLING);
    return batch;
}

static void close_batch(struct batch **held) {
    if (*held) {
        STORE((*held)->state, BATCH_CLOSED);
        *held = NULL;
    }
}

/* Brings that context's batch to the front of the thread's list, or a new one. */
SLOW_PATH static struct batch *switch_batch(struct thread_state *state, struct context *context,
                                            uint64_t serial) {
    struct batch **held = state->batches;
    size_t at = THREAD_BATCHES - 1;
    for (size_t i = THREAD_BATCHES; i-- > 0;) {
        if (held[i] && LOAD(held[i]->serial) == serial) {
            at = i;
            break;
        }
        if (held[i] && LOAD(held[i]->serial) != LOAD(held[i]->context->serial)) {
            close_batch(&held[i]);
        }
        at = held[i] ? at : i;
    }
    if (!held[at] || LOAD(held[at]->serial) != serial) {
        close_batch(&held[at]);
        held[at] = take(state, context, serial);
    }
    struct batch *batch = held[at];
    memmove(held + 1, held, at * sizeof(struct batch *));
    return held[0] = batch;
}

struct batch *backlog_reserve(struct thread_state *state, struct context *context) {
    uint64_t serial = LOAD(context->serial);
    struct batch *batch = state->batches[0];
    if (LIKELY(batch && LOAD(batch->serial) == serial)) {
        return batch;
    }
    return serial ? switch_batch(state, context, serial) : NULL;
}

void backlog_publish(struct thread_state *state, struct batch *batch) {
    uint32_t published = LOAD(batch->published) + 1;
    if (batch->slots[published - 1].stream != batch->slots[0].stream) {
        STORE(batch->has_many_streams, true);
    }
    STORE(batch->published, published);
    /* The collector has read the slots since they were last written. */
    if (published + 1 < BATCH_SLOTS) {
        __builtin_prefetch(&batch->slots[published + 1], 1);
        __builtin_prefetch((const char *)&batch->slots[published + 1] + 64, 1);
    }
    if (published == BATCH_SLOTS) {
        close_batch(&state->batches[0]);
    }
}

static void close_own_batches(void) {
    for (size_t i = 0; i < THREAD_BATCHES; i++) {
        close_batch(&this_thread.state->batches[i]);
    }
}
AT_THREAD_EXIT(close_own_batches);

void backlog_set_free(struct batch *batch) {
    if (LOAD(batch->state) == BATCH_CLOSED) {
        atomic_fetch_add(&batches_free, 1);
    }
    STORE(batch->published, 0);
    STORE(batch->collected, 0);
    STORE(batch->has_many_streams, false);
    STORE(batch->state, BATCH_FREE);
}

bool backlog_wants_events_dropped(void) {
    return atomic_exchange(&starved, false);
}

void backlog_mark_read(struct batch *batch, const struct pending_work *work) {
    STORE(batch->collected, LOAD(batch->collected) | 1U << (work - batch->slots));
}

static bool taken_earlier(const void *a, const void *b) {
    return ((const struct batch *)a)->sequence < ((const struct batch *)b)->sequence;
}

size_t backlog_list_in_use(struct batch *list[BATCH_LIMIT]) {
    size_t count = 0;
    for (size_t i = 0; i < backlog_batch_count(); i++) {
        struct batch *batch = list[count] = backlog_batch_at(i);
        enum batch_state state = batch ? LOAD(batch->state) : BATCH_CLAIMED;
        count += state == BATCH_FILLING || state == BATCH_CLOSED;
    }
    sort_pointers(list, count, taken_earlier);
    return count;
}

uint32_t backlog_unread_of(const struct batch *batch, enum source_id source) {
    uint32_t found = 0;
    for (uint32_t slots = backlog_unread(batch); slots; slots &= slots - 1) {
        found |= batch->slots[__builtin_ctz(slots)].source == source ? slots & -slots : 0;
    }
    return found;
}

bool backlog_holds(uint16_t index, uint32_t ticket) {
    const struct batch *batch = backlog_batch_at(index);
    uint32_t slot = ticket % BATCH_SLOTS;
    return backlog_unread(batch) >> slot & 1 &&
           backlog_ticket(batch, &batch->slots[slot]) == ticket;
}

bool backlog_has_unread(void) {
    for (size_t i = 0; i < backlog_batch_count(); i++) {
        if (backlog_unread(backlog_batch_at(i))) {
            return true;
        }
    }
    return false;
}

static void reset_after_fork(void) {
    memset(batches, 0, sizeof batches);
    STORE(batches_used, 0);
    STORE(batches_free, 0);
    arena_release(&memory);
}
AFTER_FORK(reset_after_fork);

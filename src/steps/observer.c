/* Joins each call with what its work did on the GPU, and hands both on to be cut into steps. */
#include "base/settings.h"
#include "steps/cutting.h"
#include "steps/loops.h"
#include "steps/queue.h"
#include "usage/observers.h"

/* Calls are ordered by when they returned, and their work knows that time only roughly. */
#define NEAR_CALLS 64
#define CUT_EVERY 128
/* Work was not timed if it is still untold after work that came this much, and NEAR_CALLS, later.
 */
#define GIVE_UP_NS (30 * SECOND_NS)

/* A whole log of calls may be told before any of their work. They wait in this smaller form. */
struct queued_call {
    uint64_t called_ns;
    uint64_t returned_ns;
    uint16_t token;
    uint16_t kernel;
    uint16_t region;
    uint16_t pause_count;
    uint8_t wait;
    bool after_loss;
};

_Static_assert(sizeof(struct queued_call) <= QUEUE_ITEM_BYTES, "a call fits into the queue");

/* How far a device's kernels reach, and those of them that are no collectives. */
struct frontiers {
    uint64_t kernels_ns;
    uint64_t compute_ns;
};

static struct observed {
    bool is_open;
    bool has_failed;
    struct queue calls;
    size_t uncut;
    uint16_t pause_count;
    struct instant latest;  /* the call that was taken last */
    uint64_t told_until_ns; /* these two are of the latest call whose work has been told */
    uint64_t told_position;
    struct idle_gap gap;
    struct frontiers frontiers[STEP_DEVICE_LIMIT];
} seen;

static void start_afresh(void) {
    STORE(seen.calls.taken, LOAD(seen.calls.added));
    seen.told_until_ns = 0;
    seen.pause_count = (uint16_t)LOAD(control.pause_count);
    seen.latest.paused_ns = LOAD(control.origin_paused_ns);
    seen.latest.ns = LOAD(control.origin_ns) + seen.latest.paused_ns;
    pending_clear();
    step_clear(seen.latest);
    cutting_clear();
    loops_clear();
}

static bool is_open(void) {
    if (UNLIKELY(!seen.is_open && !seen.has_failed)) {
        seen.is_open = pending_grow() && step_open();
        seen.has_failed = !seen.is_open;
        start_afresh();
    }
    return seen.is_open;
}

static const struct queued_call *next_call(void) {
    return queue_peek(&seen.calls);
}

/* A reset raises the count too, but leaves no pause that lies between two calls. */
static void add_pauses_before(const struct queued_call *call) {
    for (unsigned i = 0; i < PAUSES_KEPT; i++) {
        const struct pause *pause = &control.pauses[(call->pause_count - i) % PAUSES_KEPT];
        uint64_t began_ns = LOAD(pause->began_ns);
        if (began_ns < seen.latest.ns || began_ns > call->called_ns) {
            break;
        }
        seen.latest.paused_ns += excess(LOAD(pause->ended_ns), began_ns);
    }
    seen.pause_count = call->pause_count;
}

static bool may_yet_be_told(const struct entry *entry) {
    return entry->untold && settings.backend != BACKEND_CPU &&
           (entry->returned_ns + GIVE_UP_NS > seen.told_until_ns ||
            entry->position + NEAR_CALLS > seen.told_position);
}

static void update_ready(void) {
    size_t before = pending.ready;
    for (; pending.ready < pending.count; pending.ready++) {
        if (may_yet_be_told(&pending.entries[pending.ready])) {
            break;
        }
    }
    seen.uncut += pending.ready - before;
    if (seen.uncut >= CUT_EVERY) {
        seen.uncut = 0;
        cutting_advance(false);
    }
}

/* Work that is still untold is given up on only once the entries can grow no more. */
SLOW_PATH static void make_room(void) {
    cutting_advance(false);
    if (pending.count > pending.capacity * 3 / 4 && !pending_grow() &&
        pending.count == pending.capacity) {
        pending.ready = greater(pending.ready, lesser(SEARCH_LIMIT, pending.count));
        cutting_advance(false);
        if (pending.count == pending.capacity) {
            cutting_give_up();
        }
    }
}

static struct entry *take_call(void) {
    if (UNLIKELY(pending.entries + pending.count == pending.end)) {
        make_room();
    }
    const struct queued_call *call = next_call();
    if (UNLIKELY(call->pause_count != seen.pause_count)) {
        add_pauses_before(call);
    }
    seen.latest.ns = call->returned_ns;
    uint64_t ns = excess(call->returned_ns, call->called_ns);
    bool waits = call->wait != WAIT_KIND_COUNT;
    bool is_transfer = waits || token_copy_kind(call->token) <= COPY_DTOH;
    struct entry *entry = pending_add(call->token);
    entry->untold = call->token < TOKEN_FIRST_WAIT;
    entry->kernel = call->kernel;
    entry->region = call->region;
    /* A blocking upload may return before the work ahead of it has run. */
    bool drains = waits && token_copy_kind(call->token) != COPY_HTOD;
    entry->flags = (uint8_t)((is_transfer ? ENTRY_TRANSFER : 0) | (drains ? ENTRY_WAITS : 0) |
                             (call->after_loss ? ENTRY_AFTER_LOSS : 0));
    entry->called_ns = call->called_ns;
    entry->returned_ns = call->returned_ns;
    entry->paused_ns = seen.latest.paused_ns;
    entry->wait_ns = entry->own_wait_ns = waits && call->wait != WAIT_POLL ? ns : 0;
    entry->launch_ns = waits ? 0 : ns;
    queue_take(&seen.calls);
    return entry;
}

static void see_call(const struct call *call) {
    bool is_for_gpu = call->kernel || wait_is_for_gpu(call->wait) || call->wait == WAIT_POLL;
    if (!(is_for_gpu || call->after_loss) || !is_open()) {
        return;
    }
    struct queued_call *queued = NULL;
    while (UNLIKELY(!(queued = queue_reserve(&seen.calls, &steps_memory)))) {
        if (!next_call()) {
            return;
        }
        take_call();
    }
    *queued =
        (struct queued_call){.called_ns = call->called_ns,
                             .returned_ns = call->returned_ns,
                             .token = call->kernel ? token_of_work(call->kernel)
                                                   : (uint16_t)(TOKEN_FIRST_WAIT + call->wait),
                             .kernel = subject_of_kernel(call->kernel),
                             .region = subject_of_region(call->region),
                             .pause_count = call->pause_count,
                             .wait = (uint8_t)call->wait,
                             .after_loss = call->after_loss};
    queue_publish(&seen.calls);
}

/* Timed work counts as called only once our event before it is recorded. */
static bool is_entry_of(const struct entry *entry, const struct gpu_work *work, uint16_t token) {
    return entry->token == token && entry->untold && entry->called_ns <= work->called_ns &&
           work->called_ns <= entry->returned_ns;
}

static struct entry *find_pending(const struct gpu_work *work, uint16_t token) {
    size_t low = pending.ready;
    if (is_entry_of(&pending.entries[low], work, token)) {
        return &pending.entries[low];
    }
    for (size_t high = pending.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (pending.entries[middle].returned_ns < work->called_ns) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    for (size_t i = greater(excess(low, 2), pending.ready); i < pending.count; i++) {
        if (is_entry_of(&pending.entries[i], work, token)) {
            return &pending.entries[i];
        }
    }
    return NULL;
}

/* NULL if its call was lost, or has been given up on. */
static struct entry *entry_of(const struct gpu_work *work) {
    uint16_t token = token_of_work(work->kernel);
    struct entry *entry = pending.ready < pending.count ? find_pending(work, token) : NULL;
    for (size_t late = 0; !entry && late < NEAR_CALLS && next_call();) {
        struct entry *next = take_call();
        late += next->called_ns > work->returned_ns;
        entry = is_entry_of(next, work, token) ? next : NULL;
    }
    return entry;
}

/* STEP_DEVICE_LIMIT past that limit. */
static size_t place_of(int device) {
    size_t count = LOAD(step_devices.count);
    size_t place = 0;
    while (place < count && step_devices.indexes[place] != device) {
        place++;
    }
    if (place == count && count < STEP_DEVICE_LIMIT) {
        step_devices.indexes[place] = device;
        STORE(step_devices.count, count + 1);
    }
    return place;
}

/* The part of the work that lies beyond the frontier, which it moves. */
static uint64_t extend(uint64_t *frontier_ns, const struct gpu_work *work) {
    uint64_t ns = excess(work->end_ns, greater(*frontier_ns, work->start_ns));
    *frontier_ns = greater(*frontier_ns, work->end_ns);
    return ns;
}

static void describe(struct entry *entry, size_t place, const struct gpu_work *work,
                     uint64_t busy_ns) {
    bool is_kernel = entry_is_launch(entry);
    bool is_collective = is_kernel && LOAD(work->kernel->is_collective);
    struct frontiers *frontiers = &seen.frontiers[place];
    uint64_t kernels_ns = is_kernel ? extend(&frontiers->kernels_ns, work) : 0;
    uint64_t compute_ns = is_kernel && !is_collective ? extend(&frontiers->compute_ns, work) : 0;
    uint64_t ns = work->end_ns - work->start_ns;
    seen.told_position = greater(seen.told_position, entry->position);
    entry->untold = 0;
    entry->flags |= ENTRY_TOLD;
    entry->device = (uint8_t)place;
    entry->work_end_ns = work->end_ns;
    entry->own_gpu_ns = ns;
    entry->kernel_ns = is_kernel ? ns : 0;
    entry->collective_ns = is_collective ? ns : 0;
    entry->copy_ns = is_kernel ? 0 : ns;
    entry->gpu.busy_ns = busy_ns;
    entry->gpu.copy_only_ns = busy_ns - kernels_ns;
    entry->gpu.collective_only_ns = kernels_ns - compute_ns;
    /* The run's very first work has no gap before it, yet its step may have begun earlier. */
    if (seen.told_until_ns == 0 && seen.gap.length_ns == 0) {
        seen.gap.length_ns = seen.gap.causes_ns[IDLE_CPU] = excess(work->start_ns, 1);
    }
    if (seen.gap.length_ns > 0) {
        entry->gap_start_ns = work->start_ns - seen.gap.length_ns;
        entry->gpu.idle_ns = seen.gap.length_ns;
        memcpy(entry->gpu.idle_causes_ns, seen.gap.causes_ns, sizeof seen.gap.causes_ns);
    }
}

static void see_work(int device, const struct gpu_work *work, uint64_t busy_ns) {
    size_t place = place_of(device);
    if (seen.is_open && !work->before_reset && place < STEP_DEVICE_LIMIT) {
        struct entry *entry = entry_of(work);
        if (entry) {
            describe(entry, place, work, busy_ns);
        }
        seen.told_until_ns = greater(seen.told_until_ns, work->called_ns);
        update_ready();
    }
    if (seen.gap.length_ns > 0) {
        seen.gap = (struct idle_gap){0};
    }
}

/* A pause splits a gap in two. */
static void see_gap(const struct idle_gap *gap) {
    seen.gap.length_ns += gap->length_ns;
    for (size_t cause = 0; cause < IDLE_CAUSE_COUNT; cause++) {
        seen.gap.causes_ns[cause] += gap->causes_ns[cause];
    }
}

/* It comes ahead of the work. Rather than fill the entries with calls that would be given up on, it
 * is charged to an earlier call. */
static void see_slowdown(uint64_t at_ns, int64_t ns) {
    while (next_call() && next_call()->returned_ns <= at_ns && pending.count < SEARCH_LIMIT) {
        take_call();
    }
    size_t count = pending.count;
    while (count > 1 && pending.entries[count - 1].returned_ns > at_ns) {
        count--;
    }
    if (count > 0) {
        pending.entries[count - 1].slowed_ns += ns;
    }
}

static void end_pass(bool last) {
    if (!seen.is_open) {
        return;
    }
    bool expects_work = !last && settings.backend != BACKEND_CPU;
    while (next_call() && (!expects_work || next_call()->token >= TOKEN_FIRST_WAIT)) {
        take_call();
        update_ready();
    }
    if (last) {
        pending.ready = pending.count;
        cutting_finish();
    } else {
        cutting_advance(!next_call() && pending.ready == pending.count);
    }
}

static void see_reset(void) {
    seen.gap = (struct idle_gap){0};
    start_afresh();
}

static const struct observer steps_observer = {.call = see_call,
                                               .work = see_work,
                                               .gap = see_gap,
                                               .slowed = see_slowdown,
                                               .reset = see_reset,
                                               .pass_ended = end_pass};
OBSERVER(steps_observer);

static void reset_after_fork(void) {
    seen = (struct observed){0};
}
AFTER_FORK(reset_after_fork);

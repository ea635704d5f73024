#include "usage/estimate/drain.h"

#include "base/clock.h"
#include "base/hooks.h"
#include "state/backlog.h"
#include "state/budget.h"
#include "usage/estimate/placing.h"
#include "usage/estimate/slowdown.h"
#include "usage/observers.h"
#include "usage/reset.h"

#define QUEUE_LIMIT 3072
/* A call waits for an anchor until this many follow it, or the program has been quiet this long. */
#define HELD_CALLS 2048
#define HELD_NS (250 * MS_NS)
#define LAST_CALLS 8
#define RESULT_LIMIT 4096
/* Timed work is not waited for once other work has ended this long after it could have started. */
#define STUCK_NS SECOND_NS

struct result {
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t returned_ns;
    uint32_t ticket;
    uint32_t event_ns;
};

/* What a thread spent since its previous work. See struct lead_in. */
struct thread_waits {
    uint64_t waited_ever_ns;
    uint64_t blocked_ns;
    uint64_t blocked_until_ns;
    bool after_loss;
};

static struct tables {
    struct placed_call calls[QUEUE_LIMIT];
    struct result results[RESULT_LIMIT];
    struct thread_waits threads[THREAD_LIMIT];
} * tables;
static struct arena memory = {.quota_bytes = sizeof *tables + ARENA_CHUNK_BYTES};

/* The first three count calls, each at least as many as the one before. */
static struct queue {
    uint64_t left;
    uint64_t placed;
    uint64_t read;
    uint64_t asked;         /* a whole pass has asked about the work of this many */
    uint64_t read_at_pass;  /* what `read` was when the latest pass ended */
    uint64_t read_until_ns; /* when the latest call that was read returned */
    uint64_t latest_timed_end_ns;
    uint64_t now_ns;
    enum drain_urgency urgency;
    bool log_is_empty;
    bool program_is_in_call;
} queue;

static struct placed_call *call_at(uint64_t count) {
    return &tables->calls[count % QUEUE_LIMIT];
}

static bool has_tables(void) {
    return tables || (tables = arena_alloc(&memory, sizeof *tables));
}

void drain_learn(uint32_t ticket, const struct gpu_work *work) {
    if (has_tables()) {
        tables->results[ticket % RESULT_LIMIT] = (struct result){
            work->start_ns, work->end_ns, work->returned_ns, ticket, work->own_gpu_ns / 2};
    }
    queue.latest_timed_end_ns = greater(queue.latest_timed_end_ns, work->end_ns);
}

/* When the earliest call that is under way began, or UINT64_MAX. */
static uint64_t earliest_call_ns(bool of_work_alone) {
    uint64_t earliest_ns = UINT64_MAX;
    for (size_t i = 0; i < thread_state_count(); i++) {
        const struct thread_state *state = thread_state_at(i);
        if (state && (!of_work_alone || LOAD(state->call.kind) == WAIT_COPY)) {
            earliest_ns = lesser(earliest_ns, LOAD(state->call.since_ns) - 1);
        }
    }
    return earliest_ns;
}

void drain_begin(enum drain_urgency urgency) {
    /* An empty queue starts over, so that a slow program touches little of its memory. */
    if (queue.left == queue.read) {
        queue.left = queue.placed = queue.read =
            (queue.read + QUEUE_LIMIT - 1) / QUEUE_LIMIT * QUEUE_LIMIT;
    }
    queue.urgency = urgency;
    queue.now_ns = clock_now_ns();
    queue.program_is_in_call = earliest_call_ns(false) != UINT64_MAX;
    queue.log_is_empty = false;
    calls_begin();
}

static void read_calls(void) {
    while (!queue.log_is_empty && queue.read - queue.left < QUEUE_LIMIT) {
        struct placed_call *call = call_at(queue.read);
        /* Calls that come meanwhile are left for the next pass, so that this one ends. */
        queue.log_is_empty = queue.read_until_ns > queue.now_ns || !calls_next(&call->read);
        if (!queue.log_is_empty) {
            call->stream = NULL;
            call->open = false;
            call->event_ns = 0;
            queue.read_until_ns = call->read.logged.returned_ns;
            queue.read++;
        }
    }
}

/* A kernel that never ends must not hold up the figures of the other streams. */
static bool is_overtaken(const struct read_call *read) {
    uint64_t could_start_ns = greater(read->logged.returned_ns, placing_fixed_until_ns(read));
    return could_start_ns + STUCK_NS < queue.latest_timed_end_ns;
}

static bool needs_room(void) {
    return queue.read - queue.left == QUEUE_LIMIT && call_log_is_nearly_full();
}

static bool is_worth_waiting_for(const struct read_call *read) {
    const struct logged_call *call = &read->logged;
    bool is_full = queue.placed - queue.left <= 1 && needs_room();
    bool holds_up_others = queue.placed < queue.asked && (is_full || is_overtaken(read));
    return queue.urgency != DRAIN_LAST && !holds_up_others &&
           backlog_holds(call->batch, call->ticket);
}

/* False if it must wait for its own result. */
static bool place(struct placed_call *call) {
    const struct logged_call *logged = &call->read.logged;
    const struct result *result = &tables->results[logged->ticket % RESULT_LIMIT];
    if (logged->flags & CALL_TIMED && result->ticket == logged->ticket) {
        call->start_ns = result->start_ns;
        call->end_ns = result->end_ns;
        call->ready_ns = logged->wait == WAIT_COPY || logged->flags & CALL_BLOCKS
                             ? logged->called_ns
                             : result->returned_ns;
        call->event_ns = result->event_ns;
        place_timed(call);
    } else if (logged->flags & CALL_TIMED && is_worth_waiting_for(&call->read)) {
        return false;
    } else if (logged->flags & (CALL_TIMED | CALL_LEFT_OUT)) {
        place_untimed(call);
    } else if (!(logged->flags & CALL_IS_WORK)) {
        place_wait(call);
    }
    return true;
}

static bool may_leave(const struct placed_call *call) {
    /* The last placed call stays, so that a late anchor has work to give the lateness to. */
    bool makes_room = queue.placed - queue.left > 1 && needs_room();
    if (!call->open || queue.urgency != DRAIN_AS_USUAL || queue.placed - queue.left > HELD_CALLS ||
        makes_room) {
        return true;
    }
    bool is_quiet = queue.log_is_empty && queue.placed == queue.read && !queue.program_is_in_call;
    /* The last launch before the quiet may be running still, which the next call will show. */
    bool is_last = !call->next_open && queue.read - queue.left <= LAST_CALLS;
    return is_quiet && !is_last && call->end_ns + HELD_NS < queue.now_ns;
}

static struct gpu_work gpu_work_of(const struct placed_call *call,
                                   const struct thread_waits *waits) {
    const struct logged_call *logged = &call->read.logged;
    struct account account = call_account(logged);
    return (struct gpu_work){
        .start_ns = call->start_ns,
        .end_ns = call->end_ns,
        .kernel = account.kernel,
        .region = account.region,
        .thread = idle_thread_for(call->read.thread, logged->flags & CALL_IN_OWN_REGION),
        .called_ns = logged->called_ns,
        .returned_ns = logged->returned_ns,
        .lead_in = {lesser(logged->waited_ever_ns - waits->waited_ever_ns, WAITED_MOST_NS) &
                        WAITED_MOST_NS,
                    lesser(waits->blocked_ns, BLOCKED_MOST_NS) & BLOCKED_MOST_NS,
                    waits->blocked_until_ns},
        .waited_ever_ns = logged->waited_ever_ns,
        .own_cpu_ns = logged->own_ns,
        .launcher = (uint16_t)call->read.thread->index,
        .pause_count = logged->pause_count,
        .estimated = true,
        .after_loss = waits->after_loss};
}

/* Returns whether it gives an estimate. */
static bool leave(struct placed_call *call, struct queued_span *estimated) {
    const struct logged_call *logged = &call->read.logged;
    struct thread_waits *waits = &tables->threads[call->read.thread->index];
    if (call->open) {
        stream_close_first(call->stream);
    }
    slowdown_add(call);
    waits->after_loss = waits->after_loss || logged->flags & CALL_AFTER_LOSS;
    if (!(logged->flags & CALL_IS_WORK)) {
        if (!wait_is_for_gpu(logged->wait) && logged->wait != WAIT_POLL) {
            waits->blocked_ns += excess(logged->returned_ns, logged->called_ns);
            waits->blocked_until_ns = logged->returned_ns;
        }
        return false;
    }
    bool is_estimate = logged->flags & CALL_LEFT_OUT;
    if (is_estimate) {
        uint32_t epoch = LOAD(collected_epoch);
        epoch -= (uint16_t)(epoch - logged->epoch);
        *estimated = (struct queued_span){gpu_work_of(call, waits),
                                          LOAD(contexts[logged->context].device), epoch};
        if (epoch == LOAD(collected_epoch) && call->is_known) {
            struct account account = call_account(logged);
            account_add_estimate(&account, (uint64_t)(call->counted_ns + 0.5F), call->sum_variance);
        }
    }
    *waits = (struct thread_waits){.waited_ever_ns = logged->waited_ever_ns};
    /* Work that the process will not live to see does not make its device busy. */
    return is_estimate && (queue.urgency != DRAIN_LAST || call->start_ns <= queue.now_ns);
}

bool drain_next(struct queued_span *estimated) {
    if (!tables && (!calls_are_waiting() || !has_tables())) {
        return false;
    }
    for (;;) {
        /* Placing runs ahead of leaving, since later calls are the anchors of earlier ones. */
        if (queue.left == queue.placed || call_at(queue.left)->open) {
            read_calls();
            while (queue.placed < queue.read && place(call_at(queue.placed))) {
                queue.placed++;
            }
        }
        if (queue.left == queue.placed || !may_leave(call_at(queue.left))) {
            return false;
        }
        if (leave(call_at(queue.left++), estimated)) {
            return true;
        }
    }
}

bool drain_is_behind(uint64_t returned_ns) {
    return queue.left < queue.read ? call_at(queue.left)->read.logged.returned_ns < returned_ns
                                   : !queue.log_is_empty && queue.read_until_ns < returned_ns;
}

void drain_lower_horizons(uint64_t horizons_ns[DEVICE_LIMIT]) {
    if (!budget_has_left_out()) {
        return;
    }
    uint64_t unread_ns = queue.log_is_empty ? queue.now_ns : queue.read_until_ns;
    unread_ns = lesser(unread_ns, earliest_call_ns(true));
    for (size_t device = 0; device < DEVICE_LIMIT; device++) {
        horizons_ns[device] = lesser(horizons_ns[device], unread_ns);
    }
    for (uint64_t count = queue.left; count < queue.read; count++) {
        const struct placed_call *call = call_at(count);
        const struct logged_call *logged = &call->read.logged;
        if (logged->flags & CALL_LEFT_OUT) {
            uint64_t *horizon_ns = &horizons_ns[LOAD(contexts[logged->context].device)];
            uint64_t start_ns =
                count < queue.placed && !call->open
                    ? call->start_ns
                    : greater(logged->called_ns, placing_fixed_until_ns(&call->read));
            *horizon_ns = lesser(*horizon_ns, start_ns);
        }
    }
}

bool drain_has_calls(void) {
    return queue.left < queue.read || calls_are_waiting();
}

static void end_pass(bool last) {
    (void)last;
    queue.asked = queue.read_at_pass;
    queue.read_at_pass = queue.read;
}

static const struct observer of_passes = {.pass_ended = end_pass};
OBSERVER(of_passes);

static void reset_after_fork(void) {
    tables = NULL;
    queue = (struct queue){0};
    arena_release(&memory);
}
AFTER_FORK(reset_after_fork);

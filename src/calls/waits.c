#include "calls/waits.h"

#include "collect/hang.h"
#include "state/trace.h"

/* Enough for a main thread and its helpers, without a server's every thread being read. */
#define THREADS_ASKED 8

struct table wait_rows = TABLE_OF(struct wait_row, WAIT_LIMIT, MIB * 3 / 4);
struct wait_row folded_waits[2][WAIT_KIND_COUNT];

bool wait_before(struct wait_call *call, const void *real, bool per_thread) {
    (void)real;
    if ((call->in_pause = LOAD(control.paused))) {
        return hang_watch_paused_call(call->kind);
    }
    if (this_thread.in_runtime || this_thread.in_driver) {
        return false;
    }
    struct thread_state *state = thread_state();
    this_thread.in_driver = true;
    if (call->kind == WAIT_STREAM) {
        call->target = driver_stream(call->target, per_thread);
    }
    call->called_ns = clock_now_ns();
    if (state) {
        STORE(state->call_kind, call->kind);
        STORE(state->call_stream, call->kind == WAIT_STREAM ? call->target : NULL);
        STORE(state->call_since_ns, call->called_ns + 1);
    }
    return true;
}

/* Each context has default streams of its own under the same handles. */
static void consider(struct awaited *best, const struct thread_state *state, CUstream stream,
                     CUcontext context) {
    for (const struct latest_work *latest = state->latest; latest < state->latest + LATEST_STREAMS;
         latest++) {
        struct awaited work = {LOAD(latest->kernel), LOAD(latest->region), LOAD(latest->bytes),
                               LOAD(latest->stream), LOAD(latest->at_ns)};
        CUcontext theirs = LOAD(latest->context);
        bool elsewhere = context && theirs && theirs != context;
        if (work.kernel && !elsewhere && (!stream || work.stream == stream) &&
            (!best->kernel || work.at_ns > best->at_ns)) {
            *best = work;
        }
    }
}

struct awaited wait_target(const struct thread_state *state, CUstream stream) {
    struct awaited best = {0};
    CUcontext context = state && (!stream || driver_stream_is_default(stream))
                            ? LOAD(state->streams.current)
                            : NULL;
    if (state) {
        consider(&best, state, stream, context);
    }
    for (size_t i = 0;
         stream != CU_STREAM_PER_THREAD && i < THREADS_ASKED && i < thread_state_count(); i++) {
        if (thread_state_at(i) && thread_state_at(i) != state) {
            consider(&best, thread_state_at(i), stream, context);
        }
    }
    return best;
}

static struct wait_row *row_for(const struct thread_state *state, enum wait_kind kind,
                                struct awaited awaited) {
    struct region *region = state ? LOAD(state->current) : NULL;
    bool other_thread = !state || state != LOAD(main_thread);
    uint64_t bytes = awaited.bytes;
    struct wait_sort sort = {
        (uint8_t)kind, other_thread && !region,
        (uint8_t)(bytes <= 16 ? bytes : 80 - (unsigned)__builtin_clzll(bytes) / 8)};
    struct wait_row *row = table_find_or_add(
        &wait_rows, (struct key){region, awaited.kernel, (const char *)&sort, sizeof sort, 0});
    if (!row) {
        count_note(NOTE_FOLDED_WAITS);
    }
    return row ? row : &folded_waits[other_thread][kind];
}

static uint64_t saturated_sum(uint64_t sum_ns, uint64_t more_ns, uint64_t most_ns) {
    return more_ns < most_ns - sum_ns ? sum_ns + more_ns : most_ns;
}

void wait_count(enum wait_kind kind, struct awaited awaited, uint64_t from_ns, uint64_t to_ns,
                uint64_t calls) {
    struct thread_state *state = this_thread.state;
    uint64_t wait_ns = control_since_reset_ns(from_ns, to_ns);
    struct wait_row *row = row_for(state, kind, awaited);
    bool polls = kind == WAIT_POLL && state;
    counter_raise(&row->max_ns, polls ? excess(to_ns, LOAD(state->polled_since_ns)) : wait_ns);
    counter_add(&row->bytes, awaited.bytes);
    counter_add(&row->wait_ns, wait_ns);
    counter_add(&row->calls, calls);
    if (!state) {
        return;
    }
    if (kind == WAIT_FREE || kind == WAIT_ALLOCATE) {
        state->lead_in.blocked_ns =
            saturated_sum(state->lead_in.blocked_ns, wait_ns, BLOCKED_MOST_NS) & BLOCKED_MOST_NS;
        state->lead_in.blocked_until_ns = to_ns;
    } else {
        state->waited_ever_ns += wait_ns;
        state->lead_in.waited_ns =
            saturated_sum(state->lead_in.waited_ns, wait_ns, WAITED_MOST_NS) & WAITED_MOST_NS;
    }
    /* Only this thread's own regions, so that a region's wait never exceeds its wall time. */
    for (struct region *region = wait_is_for_gpu(kind) ? LOAD(state->current) : NULL;
         region && region != LOAD(state->borrowed_parent);
         region = (struct region *)region->key.first) {
        counter_add(&region->sync_ns, wait_ns);
        counter_add(&region->syncs, wait_is_sync(kind));
    }
}

/* A lone query is no wait. From the second on, the time between queries counts too. */
static void count_poll(struct thread_state *state, const struct wait_call *call, int result,
                       uint64_t now_ns) {
    uint64_t until_ns = LOAD(state->polled_until_ns);
    bool recent = until_ns != 0 && excess(call->called_ns, until_ns) <= POLL_PAUSE_NS;
    if (recent && state->polled != call->target) {
        return;
    }
    if (recent) {
        wait_count(WAIT_POLL, (struct awaited){0}, until_ns - 1, now_ns, !state->poll_counted);
    } else {
        STORE(state->polled_since_ns, now_ns);
    }
    state->polled = call->target;
    state->poll_counted = recent;
    STORE(state->polled_until_ns, result == CUDA_ERROR_NOT_READY ? now_ns + 1 : 0);
}

/* A wait that ends in an error counts too: it is how a kernel's fault comes to light. */
void wait_after(struct wait_call *call, int result) {
    if (call->in_pause) {
        hang_end_paused_call();
        return;
    }
    uint64_t now_ns = clock_now_ns();
    struct thread_state *state = this_thread.state;
    if (state) {
        STORE(state->call_since_ns, 0);
    }
    trace_wait(call->kind, call->called_ns, excess(now_ns, call->called_ns));
    if (call->kind == WAIT_POLL) {
        if (state) {
            count_poll(state, call, result, now_ns);
        }
    } else if (call->kind == WAIT_STREAM || call->kind == WAIT_DEVICE) {
        wait_count(call->kind, wait_target(state, call->target), call->called_ns, now_ns, 1);
    } else if (call->kind == WAIT_EVENT || now_ns > call->called_ns) {
        wait_count(call->kind, (struct awaited){0}, call->called_ns, now_ns, 1);
    }
    this_thread.in_driver = false;
}

static void clear_row(struct wait_row *row) {
    if (row) {
        STORE(row->calls, 0);
        STORE(row->wait_ns, 0);
        STORE(row->max_ns, 0);
        STORE(row->bytes, 0);
    }
}

void waits_clear(void) {
    for (uint32_t id = 0; id < LOAD(wait_rows.ids_used); id++) {
        clear_row(table_at(&wait_rows, id));
    }
    for (size_t kind = 0; kind < WAIT_KIND_COUNT; kind++) {
        clear_row(&folded_waits[0][kind]);
        clear_row(&folded_waits[1][kind]);
    }
}

void waits_reset_after_fork(void) {
    table_release(&wait_rows);
    memset(folded_waits, 0, sizeof folded_waits);
}

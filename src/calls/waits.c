#include "calls/waits.h"

#include "calls/region.h"
#include "calls/wait_log.h"
#include "stacks/notes.h"
#include "state/trace.h"

/* Allocations from a pool come thousands of times a step, and are quicker than this. */
#define NOTED_SETUP_NS (20 * US_NS)

bool paused_call_begin(enum wait_kind kind) {
    bool outermost = !this_thread.in_runtime && !this_thread.in_driver;
    struct thread_state *state = outermost && wait_is_for_gpu(kind) ? thread_state() : NULL;
    if (state) {
        this_thread.in_driver = true;
        notes_before_wait();
        STORE(state->call.in_pause, true);
        STORE(state->call.kind, kind);
        STORE(state->call.stream, NULL);
        STORE(state->call.since_ns, clock_now_ns() + 1);
    }
    return state;
}

void paused_call_end(void) {
    notes_forget_wait();
    STORE(this_thread.state->call.since_ns, 0);
    STORE(this_thread.state->call.in_pause, false);
    this_thread.in_driver = false;
}

void wait_read_stack(void) {
    uint64_t began_ns = clock_now_ns();
    notes_before_wait();
    own_time_add(this_thread.state, began_ns);
}

bool wait_before(struct wait_call *call, const void *real, bool per_thread) {
    (void)real;
    if ((call->in_pause = LOAD(control.paused))) {
        return paused_call_begin(call->kind);
    }
    if (this_thread.in_runtime || this_thread.in_driver) {
        return false;
    }
    struct thread_state *state = thread_state();
    this_thread.in_driver = true;
    if (call->kind == WAIT_STREAM) {
        call->target = driver_stream(call->target, per_thread);
    }
    if (wait_is_for_gpu(call->kind)) {
        wait_read_stack();
    } else {
        notes_see_thread();
    }
    call->called_ns = clock_now_ns();
    if (state) {
        region_follow_running_code(state);
        STORE(state->call.kind, call->kind);
        STORE(state->call.stream, call->kind == WAIT_STREAM ? call->target : NULL);
        STORE(state->call.since_ns, call->called_ns + 1);
    }
    return true;
}

static uint64_t saturated_sum(uint64_t sum_ns, uint64_t more_ns, uint64_t most_ns) {
    return more_ns < most_ns - sum_ns ? sum_ns + more_ns : most_ns;
}

void wait_count(enum wait_kind kind, struct awaited awaited, uint64_t from_ns, uint64_t to_ns,
                uint64_t calls) {
    struct thread_state *state = this_thread.state;
    uint64_t wait_ns = control_since_reset_ns(from_ns, to_ns);
    struct wait_row *row = wait_row_for(state, kind, awaited);
    bool polls = kind == WAIT_POLL && state;
    counter_raise(&row->max_ns, polls ? excess(to_ns, LOAD(state->polls.since_ns)) : wait_ns);
    counter_add(&row->bytes, awaited.bytes);
    counter_add(&row->wait_ns, wait_ns);
    counter_add(&row->calls, calls);
    if (!state) {
        return;
    }
    if (wait_is_for_gpu(kind) || (!polls && wait_ns >= NOTED_SETUP_NS)) {
        uint64_t noted_ns = clock_now_ns();
        notes_after_wait(kind, awaited.bytes, from_ns, to_ns);
        own_time_add(state, noted_ns);
    }
    if (wait_is_setup(kind)) {
        state->lead_in.blocked_ns =
            saturated_sum(state->lead_in.blocked_ns, wait_ns, BLOCKED_MOST_NS) & BLOCKED_MOST_NS;
        state->lead_in.blocked_until_ns = to_ns;
    } else {
        state->waited_ever_ns += wait_ns;
        state->lead_in.waited_ns =
            saturated_sum(state->lead_in.waited_ns, wait_ns, WAITED_MOST_NS) & WAITED_MOST_NS;
    }
    /* Only this thread's own regions, so that a region's wait never exceeds its wall time. */
    for (struct region *region = wait_is_for_gpu(kind) ? LOAD(state->regions.current) : NULL;
         region && region != LOAD(state->regions.borrowed_parent);
         region = (struct region *)region->key.first) {
        counter_add(&region->sync_ns, wait_ns);
        counter_add(&region->syncs, wait_is_sync(kind));
    }
}

/* A lone query is no wait. From the second on, the time between queries counts too. */
static void count_poll(struct thread_state *state, const struct wait_call *call, int result,
                       uint64_t now_ns) {
    uint64_t until_ns = LOAD(state->polls.until_ns);
    bool recent = until_ns != 0 && excess(call->called_ns, until_ns) <= POLL_PAUSE_NS;
    if (recent && state->polls.target != call->target) {
        return;
    }
    if (recent) {
        wait_count(WAIT_POLL, (struct awaited){0}, until_ns - 1, now_ns, !state->polls.counted);
    } else {
        STORE(state->polls.since_ns, now_ns);
    }
    if (recent && result != CUDA_ERROR_NOT_READY) {
        notes_after_wait(WAIT_POLL, 0, LOAD(state->polls.since_ns), now_ns);
        wait_log(state, WAIT_POLL, NULL, LOAD(state->polls.since_ns), now_ns);
    }
    state->polls.target = call->target;
    state->polls.counted = recent;
    STORE(state->polls.until_ns, result == CUDA_ERROR_NOT_READY ? now_ns + 1 : 0);
}

/* An allocation in every step is a finding however quick it is, unless it comes from a pool. */
static void note_quick_allocation(const struct wait_call *call, uint64_t now_ns) {
    if ((call->kind == WAIT_ALLOCATE || call->kind == WAIT_FREE) && !call->pooled &&
        now_ns < call->called_ns + NOTED_SETUP_NS) {
        notes_after_wait(call->kind, 0, call->called_ns, now_ns);
        own_time_add(this_thread.state, now_ns);
    }
}

/* A wait that ends in an error counts too: it is how a kernel's fault comes to light. */
void wait_after(struct wait_call *call, int result) {
    if (call->in_pause) {
        paused_call_end();
        return;
    }
    uint64_t now_ns = clock_now_ns();
    struct thread_state *state = this_thread.state;
    if (state) {
        STORE(state->call.since_ns, 0);
    }
    trace_wait(call->kind, call->called_ns, excess(now_ns, call->called_ns));
    if (call->kind == WAIT_POLL) {
        if (state) {
            count_poll(state, call, result, now_ns);
        }
    } else if (call->kind == WAIT_STREAM || call->kind == WAIT_DEVICE) {
        wait_count(call->kind, wait_target(state, call->target), call->called_ns, now_ns, 1);
        wait_log(state, call->kind, call->kind == WAIT_STREAM ? call->target : NULL,
                 call->called_ns, now_ns);
    } else if (call->kind == WAIT_EVENT || now_ns > call->called_ns) {
        wait_count(call->kind, (struct awaited){0}, call->called_ns, now_ns, 1);
        wait_log(state, call->kind, NULL, call->called_ns, now_ns);
    }
    note_quick_allocation(call, now_ns);
    this_thread.in_driver = false;
}

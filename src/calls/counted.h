/* The usual launch under a budget: a kernel in a loop, which is counted and not timed. This is the
 * short way through submission.h, and has the same effects. On the calling thread. */
#ifndef CALLS_COUNTED_H
#define CALLS_COUNTED_H

#include "calls/accepted.h"
#include "calls/region.h"
#include "stacks/notes.h"
#include "state/budget.h"

/* If this returns true, counted_close must follow the real call. If not, nothing has changed. */
static HOT_PATH bool counted_open(struct submission *work, bool per_thread) {
    struct thread_state *state = this_thread.state;
    if (UNLIKELY(!state || state->budget.countdown <= 1 || this_thread.in_driver ||
                 work->kind != HANDLE_FUNCTION || LOAD(captures_open) != 0)) {
        return false;
    }
    /* First, so that the checks run while the cycle counter is still being read. */
    bool is_sampled = (this_thread.submissions + 1) % COST_SAMPLE_PERIOD == 0;
    uint64_t entered_ns = UNLIKELY(is_sampled) ? clock_now_ns() : 0;
    uint64_t now_ns = this_thread.in_runtime ? this_thread.runtime_called_ns : clock_now_ns();
    struct region *region = region_for_launch(state);
    struct route wanted = {work->handle, region, LOAD(handles_generation),
                           site_class(budget_size_class(work->size)), NULL};
    struct site *site = site_guessed(state, &wanted);
    CUstream stream = driver_stream(work->stream, per_thread);
    struct context *context = stream_cached_context(&state->streams, stream);
    uint64_t recent = budget_recent_with(state->budget.recent, work->handle);
    uint32_t position = budget_position(recent, region, wanted.size_class);
    uint32_t epoch = LOAD(control.epoch);
    if (UNLIKELY(!site || !context || LOAD(site->epoch) != epoch)) {
        return false;
    }
    if (UNLIKELY(!budget_leaves_out(&state->budget, site, position, now_ns))) {
        return false;
    }
    site_enter(state, site);
    state->budget.recent = recent;
    this_thread.submissions++;
    this_thread.in_driver = true;
    work->stream = stream;
    work->context = context;
    work->account.site = site;
    work->position = position;
    work->epoch = epoch;
    work->cpu.called_ns = now_ns;
    STORE(state->call.kind, CALL_IS_LAUNCH);
    STORE(state->call.since_ns, now_ns + 1);
    if (UNLIKELY(is_sampled)) {
        work->entered_ns = entered_ns;
        work->setup_ns = excess(clock_now_ns(), entered_ns);
    }
    return true;
}

/* For a launch that succeeded. */
static HOT_PATH void counted_close(struct submission *work) {
    struct thread_state *state = this_thread.state;
    struct site *site = work->account.site;
    uint64_t left_ns = UNLIKELY(work->entered_ns) ? clock_now_ns() : 0;
    uint64_t called_ns = work->cpu.called_ns;
    uint64_t returned_ns = this_thread.in_runtime ? called_ns : clock_now_ns();
    /* A copy whose other fields are constants, so that the compiler drops their branches. */
    const struct submission counted = {.kind = HANDLE_FUNCTION,
                                       .stream = work->stream,
                                       .clocked = !this_thread.in_runtime,
                                       .position = work->position,
                                       .reason = UNTIMED_BUDGET,
                                       .context = work->context,
                                       .epoch = work->epoch,
                                       .account = account_of(site),
                                       .cpu = {called_ns, called_ns, returned_ns, returned_ns}};
    notes_see_launch(called_ns);
    counter_add_own(&site->tally.calls, 1);
    counter_add_own(&site->tally.launch_ns, excess(returned_ns, called_ns));
    counter_add_own(&site->skipped, 1);
    note_latest(state, &counted);
    log_work(state, &counted, false);
    STORE(state->call.since_ns, 0);
    if (UNLIKELY(left_ns)) {
        uint64_t own_ns = work->setup_ns + excess(clock_now_ns(), left_ns);
        counter_add_own(&state->overhead_ns,
                        COST_SAMPLE_PERIOD * lesser(own_ns, BOOKKEEPING_CAP_NS));
    }
    this_thread.in_driver = false;
}

#endif

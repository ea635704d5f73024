#include "calls/submission.h"

#include "calls/accepted.h"
#include "calls/region.h"
#include "collect/collector.h"
#include "stacks/notes.h"
#include "state/budget.h"
#include "state/trace.h"
#include "timing/source.h"
#include <errno.h>

/* A copy with the host that takes this long has waited, whatever its form. */
#define LONG_COPY_CALL_NS (50 * US_NS)

/* Any other stream query would invalidate a capture, so this one comes first. */
void submission_ask_driver(struct submission *work, const void *real) {
    AS_SETUP(work, (driver_require(real), work->capture = capture_state_of(work->stream)));
}

SLOW_PATH static struct context *prepare(struct submission *work, struct thread_state *state) {
    struct context *context = NULL;
    AS_SETUP(
        work, if (collector_require() != COLLECTOR_CLOSED) {
            context = stream_find_context(state ? &state->streams : NULL, work->stream);
        });
    return context;
}

static enum untimed_reason try_to_time(struct submission *work, struct thread_state *state) {
    if (UNLIKELY(work->capture != CAPTURE_NONE)) {
        return UNTIMED_CAPTURE_UNKNOWN;
    }
    struct context *context = state ? stream_cached_context(&state->streams, work->stream) : NULL;
    if (UNLIKELY(!context)) {
        context = prepare(work, state);
    }
    work->context = context;
    if (settings.backend == BACKEND_CPU) {
        return UNTIMED_CPU_BACKEND;
    }
    if (LIKELY(context && state && budget_is_on() && source_is_budgeted())) {
        work->cpu.called_ns =
            this_thread.in_runtime ? this_thread.runtime_called_ns : clock_now_ns();
        struct budget_question question = {work->handle,       work->account.region,
                                           work->account.site, work->size_class,
                                           work->position,     work->cpu.called_ns};
        if (LIKELY(!budget_times(state, &question))) {
            return UNTIMED_BUDGET;
        }
    }
    enum collector_state collector = LOAD(collector_state);
    if (UNLIKELY(!context || !state || collector != COLLECTOR_RUNNING)) {
        return collector == COLLECTOR_CLOSED ? UNTIMED_EXITING
               : context                     ? UNTIMED_NO_RESOURCES
                                             : UNTIMED_DRIVER_ERROR;
    }
    struct batch *batch = backlog_reserve(state, context);
    if (UNLIKELY(!batch)) {
        budget_note_left_out();
        return UNTIMED_BACKLOG;
    }
    return source_begin(work, batch);
}

void submission_open(struct submission *work) {
    struct thread_state *state = thread_state();
    if (UNLIKELY(++this_thread.submissions % COST_SAMPLE_PERIOD == 0) && work->setup_ns == 0) {
        work->entered_ns = clock_now_ns();
    }
    work->epoch = LOAD(control.epoch);
    work->size_class =
        site_class(UNLIKELY(work->kind == HANDLE_GRAPH) ? budget_graph_class(work->handle)
                                                        : budget_size_class(work->size));
    work->account.region = region_for_launch(state);
    if (LIKELY(state)) {
        work->account.site =
            site_cached(state, work->handle, work->account.region, work->size_class);
        state->budget.recent = budget_recent_with(state->budget.recent, work->handle);
        work->position =
            budget_position(state->budget.recent, work->account.region, work->size_class);
    }
    work->reason = try_to_time(work, state);
    /* A runtime wrapper above has the times of a call that is only counted. */
    work->clocked = !this_thread.in_runtime || work->batch || work->entered_ns || tracing();
    if (work->reason != UNTIMED_BUDGET || work->entered_ns) {
        work->cpu.called_ns = work->clocked ? clock_now_ns() : this_thread.runtime_called_ns;
    }
    if (LIKELY(state)) {
        STORE(state->call.kind, work->expects_wait ? WAIT_COPY : CALL_IS_LAUNCH);
        STORE(state->call.since_ns, work->cpu.called_ns + 1);
    }
}

/* A record blocks when the stream's queue is full, as the launch would have without it. So only
 * twice its usual cost is ours. */
static uint64_t own_share_ns(struct thread_state *state, const struct bracket_times *cpu) {
    uint64_t first_ns = excess(cpu->called_ns, cpu->before_ns);
    uint64_t second_ns = excess(cpu->after_ns, cpu->returned_ns);
    uint64_t least_ns = first_ns < second_ns ? first_ns : second_ns;
    uint64_t risen_ns = state->record_ns + state->record_ns / 64 + 1;
    state->record_ns = state->record_ns == 0 || least_ns < risen_ns ? least_ns + 1 : risen_ns;
    uint64_t cap_ns = 2 * (state->record_ns - 1);
    return (first_ns < cap_ns ? first_ns : cap_ns) + (second_ns < cap_ns ? second_ns : cap_ns);
}

static void publish(struct submission *work, struct thread_state *state, uint64_t own_ns,
                    uint64_t trace_id) {
    struct pending_work *slot = backlog_next_slot(work->batch);
    slot->stream = work->stream;
    slot->stream_life =
        work->stream == CU_STREAM_PER_THREAD ? LOAD(state->tid) : stream_life(work->stream);
    slot->trace_id = trace_id;
    slot->account = work->account;
    slot->cpu = work->cpu;
    slot->lead_in = state->lead_in;
    slot->waited_ever_ns = state->waited_ever_ns;
    slot->own_ns = (uint32_t)lesser(own_ns, UINT32_MAX);
    slot->epoch = work->epoch;
    slot->is_graph = work->kind == HANDLE_GRAPH;
    slot->pause_count = (uint16_t)LOAD(control.pause_count);
    slot->after_loss = state->log.lost;
    slot->blocking = work->blocking;
    slot->follows_timed = state->last_was_timed;
    slot->hurried = excess(work->cpu.before_ns, LOAD(latest_on(state, work->stream)->at_ns)) <
                    2 * excess(work->cpu.returned_ns, work->cpu.called_ns);
    slot->in_own_region = is_in_own_region(state);
    slot->has_started = !budget_has_left_out();
    slot->has_ended = false;
    slot->unfinished_at_ns = 0;
    work->ticket = backlog_ticket(work->batch, slot);
    backlog_publish(state, work->batch);
}

static void count_as_untimed(const struct submission *work) {
    bool by_choice = work->reason == UNTIMED_BUDGET || work->reason == UNTIMED_CPU_BACKEND;
    if (LIKELY(by_choice && work->account.site)) {
        counter_add_own(&work->account.site->skipped, 1);
    } else if (kernel_is_copy(work->account.kernel)) {
        counter_add(&process_counts.untimed_copies, !is_to_be_estimated(work));
    } else {
        count_untimed(work->reason);
    }
}

/* Counts don't pass through the backlog, so they stay exact when it is full. Returns the part of
 * the bracket that was our own. */
static uint64_t count_work(struct submission *work, struct thread_state *state) {
    struct bracket_times *cpu = &work->cpu;
    if (work->batch) {
        source_end(work);
    }
    bool by_events = work->batch && backlog_next_slot(work->batch)->source == SOURCE_EVENTS;
    cpu->after_ns = work->batch ? clock_now_ns() : cpu->returned_ns;
    cpu->before_ns = work->batch ? cpu->before_ns : cpu->called_ns;
    uint64_t own_ns = by_events ? own_share_ns(state, cpu) : 0;
    if (LIKELY(work->account.site)) {
        work->account = account_of(work->account.site);
    } else {
        AS_SETUP(work, work->account = account_open(state, work->handle, work->kind,
                                                    work->account.region, work->size_class));
    }
    uint64_t call_ns = excess(excess(cpu->after_ns, cpu->before_ns), own_ns);
    account_add(&work->account, work->epoch, 1, call_ns,
                work->kind == HANDLE_COPY ? work->size : 0);
    if (work->kind == HANDLE_COPY && kernel_copy_kind(work->account.kernel) <= COPY_DTOH &&
        excess(cpu->returned_ns, cpu->called_ns) >= LONG_COPY_CALL_NS) {
        work->blocking = work->expects_wait = true;
    }
    uint64_t trace_id = work->kind == HANDLE_COPY
                            ? trace_copy(kernel_copy_kind(work->account.kernel), work->size,
                                         work->expects_wait, cpu->before_ns, call_ns)
                            : trace_launch(work->account.kernel, cpu->before_ns, call_ns);
    if (work->batch) {
        publish(work, state, own_ns + work->setup_ns, trace_id);
        if (by_events && budget_is_on()) {
            budget_spend(own_ns);
        }
    } else {
        count_as_untimed(work);
    }
    if (LIKELY(state)) {
        note_latest(state, work);
    }
    return own_ns;
}

SLOW_PATH static uint64_t sampled_bookkeeping_ns(const struct submission *work) {
    uint64_t known_ns = excess(work->cpu.after_ns, work->cpu.before_ns) + work->setup_ns;
    uint64_t ns = excess(excess(clock_now_ns(), work->entered_ns), known_ns);
    return COST_SAMPLE_PERIOD * (ns < BOOKKEEPING_CAP_NS ? ns : BOOKKEEPING_CAP_NS);
}

bool submission_close(struct submission *work, int result) {
    struct thread_state *state = this_thread.state;
    struct bracket_times *cpu = &work->cpu;
    cpu->returned_ns = work->clocked ? clock_now_ns() : cpu->called_ns;
    bool accepted = LIKELY(result == CUDA_SUCCESS && work->capture != CAPTURE_ACTIVE);
    if (accepted) {
        notes_see_launch(cpu->called_ns);
        bool blocks = work->blocking; /* before a slow copy call is taken to have blocked */
        uint64_t own_ns = count_work(work, state) + work->setup_ns;
        if (LIKELY(state)) {
            own_ns += UNLIKELY(work->entered_ns) ? sampled_bookkeeping_ns(work) : 0;
            counter_add_own(&state->overhead_ns, own_ns);
            log_work(state, work, blocks);
        }
    }
    if (LIKELY(state)) {
        STORE(state->call.since_ns, 0);
        STORE(state->call.bracket_since_ns, 0);
    }
    this_thread.in_driver = false;
    return accepted;
}

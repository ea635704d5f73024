/* What a thread notes of each launch or copy that the driver has accepted, timed or not. */
#ifndef CALLS_ACCEPTED_H
#define CALLS_ACCEPTED_H

#include "state/call_log.h"
#include "timing/work.h"

/* One call in this many has the cost of our bookkeeping measured, up to a cap, since the call may
 * have been pre-empted. */
#define COST_SAMPLE_PERIOD 256
#define BOOKKEEPING_CAP_NS 1000

static HOT_PATH struct latest_work *latest_on(struct thread_state *state, CUstream stream) {
    uintptr_t context = (uintptr_t)LOAD(state->streams.current);
    return &state->latest[stream_hash((CUstream)((uintptr_t)stream + context)) % LATEST_STREAMS];
}

static HOT_PATH bool is_in_own_region(const struct thread_state *state) {
    return !state->regions.borrowing && LOAD(state->regions.current);
}

static HOT_PATH bool is_to_be_estimated(const struct submission *work) {
    return work->reason == UNTIMED_BUDGET || work->reason == UNTIMED_BACKLOG;
}

static HOT_PATH void note_latest(struct thread_state *state, const struct submission *work) {
    struct latest_work *latest = latest_on(state, work->stream);
    STORE(latest->stream, work->stream);
    STORE(latest->context, LOAD(state->streams.current));
    STORE(latest->kernel, work->account.kernel);
    STORE(latest->region, work->account.region);
    STORE(latest->bytes, work->kind == HANDLE_COPY ? work->size : 0);
    STORE(latest->at_ns, work->cpu.called_ns);
    state->lead_in = (struct lead_in){0};
    state->last_was_timed = work->batch;
    state->budget.waited = work->expects_wait;
    STORE(state->polls.until_ns, 0);
}

/* Under a runtime wrapper the call is published by that wrapper, which has its last timestamp. */
static HOT_PATH void log_work(struct thread_state *state, const struct submission *work,
                              bool blocks) {
    struct logged_call *call = call_log_add(&state->log);
    if (UNLIKELY(!call)) {
        return;
    }
    const struct site *site = work->account.site;
    unsigned flags = state->log.flags | CALL_IS_WORK | (site ? CALL_HAS_SITE : 0) |
                     (work->context ? CALL_HAS_CONTEXT : 0) | (blocks ? CALL_BLOCKS : 0) |
                     (is_in_own_region(state) ? CALL_IN_OWN_REGION : 0) |
                     (work->batch                ? CALL_TIMED
                      : is_to_be_estimated(work) ? CALL_LEFT_OUT
                                                 : 0);
    *call = (struct logged_call){.called_ns = work->cpu.before_ns,
                                 .returned_ns = work->cpu.after_ns,
                                 .subject = site ? (const void *)site : work->account.kernel,
                                 .stream = work->stream,
                                 .waited_ever_ns = state->waited_ever_ns,
                                 .position = work->position,
                                 .ticket = work->ticket,
                                 .own_ns = call_log_take_own_ns(state),
                                 .batch = work->batch ? work->batch->index : 0,
                                 .epoch = (uint16_t)work->epoch,
                                 .pause_count = (uint16_t)LOAD(control.pause_count),
                                 .wait = work->expects_wait ? WAIT_COPY : WAIT_KIND_COUNT,
                                 .context = (uint8_t)(work->context ? work->context - contexts : 0),
                                 .flags = (uint8_t)flags};
    if (work->clocked) {
        call_log_publish(&state->log);
    }
}

#endif

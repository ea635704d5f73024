#include "calls/wait_log.h"

#include "state/budget.h"
#include "state/call_log.h"
#include "state/control.h"
#include "state/doorbell.h"

void wait_log(struct thread_state *state, enum wait_kind kind, CUstream stream, uint64_t called_ns,
              uint64_t returned_ns) {
    bool has_reader = LOAD(collector_state) == COLLECTOR_RUNNING;
    struct logged_call *call = state && has_reader ? call_log_add(&state->log) : NULL;
    if (!call) {
        return;
    }
    state->budget.waited = state->budget.waited || wait_is_for_gpu(kind) || kind == WAIT_POLL;
    const struct context *context =
        stream_cached_context(&state->streams, stream ? stream : CU_STREAM_LEGACY);
    *call = (struct logged_call){
        .called_ns = called_ns,
        .returned_ns = returned_ns,
        .subject = LOAD(state->regions.current),
        .stream = stream,
        .waited_ever_ns = state->waited_ever_ns,
        .own_ns = call_log_take_own_ns(state),
        .position = budget_position_of_wait(&state->budget, kind),
        .epoch = (uint16_t)LOAD(control.epoch),
        .pause_count = (uint16_t)LOAD(control.pause_count),
        .wait = (uint8_t)kind,
        .context = (uint8_t)(context ? context - contexts : 0),
        .flags = (uint8_t)(state->log.flags | (context ? CALL_HAS_CONTEXT : 0))};
    call_log_publish(&state->log);
}

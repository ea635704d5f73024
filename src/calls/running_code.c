#include "calls/running_code.h"

#include "base/clock.h"
#include "state/region_history.h"
#include <gputime_binding.h>

_Static_assert(offsetof(struct region_call, owner) == GPUTIME_CALL_THREAD_ * sizeof(uint64_t),
               "a binding compares this word");

_Atomic(running_call_finder *) running_code_finder;

union handle {
    uint64_t words[GPUTIME_CALL_WORDS_];
    struct region_call call;
};

struct region *running_code_region_given(const struct thread_state *state,
                                         const struct region_call *call) {
    bool is_own = region_call_is_open(call) && call->owner == state;
    if (is_own && !call->serial) {
        return call->region;
    }
    for (uint32_t depth = LOAD(state->regions.depth); depth-- > 0;) {
        const struct frame *frame = &state->frames[depth];
        if (!(LOAD(frame->flags) & FRAME_IN_TASK) ||
            (is_own && LOAD(frame->serial) == call->serial)) {
            return LOAD(frame->region);
        }
    }
    return NULL;
}

static struct region *ask(const struct thread_state *state, union handle *running) {
    running_call_finder *find = LOAD(running_code_finder);
    if (find && find(state == this_thread.state ? NULL : state, running->words)) {
        return running_code_region_given(state, &running->call);
    }
    running->call.region = NULL;
    uint32_t depth = LOAD(state->regions.depth);
    return depth > 0 ? LOAD(state->frames[depth - 1].region) : NULL;
}

struct region *running_code_region(const struct thread_state *state) {
    union handle running;
    return ask(state, &running);
}

void running_code_follow(struct thread_state *state) {
    union handle running;
    struct region *region = ask(state, &running);
    /* A task's region also reaches the thread that it has handed its work to. */
    if (!region && region_call_is_open(&running.call)) {
        region = running.call.region;
    }
    if (region != LOAD(state->regions.current)) {
        region_history_note(state, region, clock_now_ns());
    }
}

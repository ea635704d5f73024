#include "collect/pass.h"

#include "collect/hang.h"
#include "timing/slot_events.h"
#include "timing/source.h"
#include "usage/estimate/drain.h"
#include "usage/observers.h"
#include "usage/spans.h"

static _Atomic bool work_left[CONTEXT_LIMIT];

bool pass_run(bool flushing) {
    static struct batch *batches[BATCH_LIMIT];
    static uint32_t unread[BATCH_LIMIT];
    bool active = drain_has_calls();
    slots_drop_unwanted_events();
    size_t count = backlog_list_in_use(batches);
    for (size_t i = 0; i < count; i++) {
        unread[i] = backlog_unread(batches[i]);
        active = active || unread[i];
    }
    if (settings.hang_ns) {
        hang_observe(batches, count);
    }
    sources_collect(false);
    if (flushing) {
        spans_flush_all();
    }
    if (settings.hang_ns) {
        hang_observe(batches, count);
    }

    bool left[CONTEXT_LIMIT] = {false};
    for (size_t i = 0; i < count; i++) {
        struct batch *batch = batches[i];
        left[batch->context - contexts] |= (unread[i] & backlog_unread(batch)) != 0;
        if (LOAD(batch->state) == BATCH_CLOSED && !backlog_unread(batch)) {
            backlog_set_free(batch);
        }
    }
    for (size_t i = 0; i < CONTEXT_LIMIT; i++) {
        STORE(work_left[i], left[i]);
    }
    observers_end_pass(false);
    return active;
}

void pass_run_last(void) {
    sources_collect(true);
    spans_flush_last();
    observers_end_pass(true);
}

bool pass_left_work(const struct context *context) {
    for (size_t i = 0; i < CONTEXT_LIMIT; i++) {
        if (LOAD(work_left[i]) && (!context || context == &contexts[i])) {
            return true;
        }
    }
    return false;
}

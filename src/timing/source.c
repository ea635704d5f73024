#include "timing/source.h"

#include "timing/cupti/match.h"
#include "timing/events/read.h"

void (*_Atomic source_exit_handler)(void);

/* Each is tried before those above it. */
static const struct source sources[] = {
    [SOURCE_EVENTS] = {events_begin, events_end, UNTIMED_DRIVER_ERROR, events_collect},
    [SOURCE_CUPTI] = {cupti_begin, cupti_end, UNTIMED_CUPTI_LOST, cupti_collect},
};

static size_t sources_wanted(void) {
    return settings.backend == BACKEND_CUPTI ? SOURCE_CUPTI + 1 : SOURCE_EVENTS + 1;
}

enum untimed_reason source_begin(struct submission *work, struct batch *batch) {
    struct pending_work *slot = backlog_next_slot(batch);
    for (size_t id = sources_wanted(); !work->batch && id-- > 0;) {
        slot->source = (uint8_t)id;
        work->batch = sources[id].begin(work, batch, slot) ? batch : NULL;
    }
    return UNTIMED_DRIVER_ERROR;
}

void source_end(struct submission *work) {
    struct pending_work *slot = backlog_next_slot(work->batch);
    if (UNLIKELY(!sources[slot->source].end(work, slot))) {
        work->reason = sources[slot->source].failure;
        work->batch = NULL;
    }
}

void sources_collect(bool last) {
    for (size_t id = sources_wanted(); id-- > 0;) {
        sources[id].collect(last);
    }
}

enum backend source_backend(void) {
    bool replaced = settings.backend == BACKEND_CUPTI && LOAD(cupti_state) > CUPTI_RUNNING;
    return replaced ? BACKEND_EVENTS : settings.backend;
}

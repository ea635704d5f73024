/* What happens around any call that gives the GPU work, on the calling thread. errno is kept. */
#ifndef CALLS_SUBMISSION_H
#define CALLS_SUBMISSION_H

#include "timing/work.h"

void submission_ask_driver(struct submission *work, const void *real);

/* The first step: false inside another wrapper of the driver. Sets `capture`. */
static inline bool submission_enter(struct submission *work, const void *real, bool per_thread) {
    if (this_thread.in_driver) {
        return false;
    }
    this_thread.in_driver = true;
    work->stream = driver_stream(work->stream, per_thread);
    if (UNLIKELY(!LOAD(driver.loaded) || LOAD(captures_open) != 0)) {
        submission_ask_driver(work, real);
    }
    return true;
}

/* Just before the real call. */
void submission_open(struct submission *work);

/* Counts the work if it was accepted, and returns whether it was. Always the last step. */
bool submission_close(struct submission *work, int result);

#endif

/* Whether a stream is being captured into a graph, where an event of ours would become a node and
 * most queries would invalidate the capture. Any thread. */
#ifndef DEVICE_CAPTURE_H
#define DEVICE_CAPTURE_H

#include "device/driver.h"

enum capture_state {
    CAPTURE_NONE,
    CAPTURE_ACTIVE,
    CAPTURE_UNKNOWN
};

/* Captures that may be open. Too high a count only costs a query per launch. */
extern _Atomic int captures_open;

enum capture_state capture_ask_driver(CUstream stream);

static inline enum capture_state capture_state_of(CUstream stream) {
    return LIKELY(LOAD(captures_open) == 0) ? CAPTURE_NONE : capture_ask_driver(stream);
}

/* Whether one that was seen to begin is open. */
bool capture_seen_open(void);

/* `for_graphics` is a capture into a graphics API's command list. */
void capture_opened(bool for_graphics);
void capture_closed(bool for_graphics);

/* From now on the driver is asked before anything is recorded. */
void captures_may_begin_unseen(void);

#endif

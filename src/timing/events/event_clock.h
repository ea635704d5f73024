/* Turns a context's finished events into times on one scale. One thread at a time.
 *
 * The driver gives only differences, as float milliseconds: steps of 250 us after an hour. So each
 * event is measured from a recent one, the anchor, which is kept out of the pool meanwhile. */
#ifndef TIMING_EVENTS_EVENT_CLOCK_H
#define TIMING_EVENTS_EVENT_CLOCK_H

#include "device/driver.h"

struct event_clock {
    CUevent anchor;
    int64_t anchor_ns;
    /* Rises when the anchor has moved so far that times before and after don't compare. */
    uint32_t era;
};

CUresult event_elapsed_ns(CUevent from, CUevent to, int64_t *ns);

/* When a finished event fired. It may become the anchor: then `*event` is replaced by the old
 * anchor, or by NULL the first time. */
CUresult event_clock_read(struct event_clock *clock, CUevent *event, int64_t *ns);

#endif

/* The source that records an event on either side of the work. See struct source. */
#ifndef TIMING_EVENTS_READ_H
#define TIMING_EVENTS_READ_H

#include "timing/work.h"

bool events_begin(struct submission *work, const struct batch *batch, struct pending_work *slot);
bool events_end(struct submission *work, struct pending_work *slot);
void events_collect(bool last);

#endif

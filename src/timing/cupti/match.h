/* The source that matches CUPTI's activity records with the backlog's work, by correlation id. See
 * struct source. */
#ifndef TIMING_CUPTI_MATCH_H
#define TIMING_CUPTI_MATCH_H

#include "timing/cupti/session.h"
#include "timing/work.h"

bool cupti_begin(struct submission *work, const struct batch *batch, struct pending_work *slot);
bool cupti_end(struct submission *work, struct pending_work *slot);
void cupti_collect(bool last);

/* Any thread. Waits a little for the work in flight, then leaves CUPTI for good. errno is kept. */
void cupti_give_up(const char *reason);

#endif

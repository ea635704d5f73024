/* The source that matches CUPTI's activity records with the backlog's work, by correlation id. See
 * struct source. */
#ifndef TIMING_CUPTI_MATCH_H
#define TIMING_CUPTI_MATCH_H

#include "timing/cupti/session.h"
#include "timing/work.h"

bool cupti_begin(struct submission *work, const struct batch *batch, struct pending_work *slot);
bool cupti_end(struct submission *work, struct pending_work *slot);
void cupti_collect(bool last);

#define CUPTI_WAIT_STEP_NS (500 * US_NS)

/* Any other thread. Returns whether the collector was left with nothing of CUPTI's to read. */
bool cupti_wait_for_collector(uint64_t deadline);

#endif

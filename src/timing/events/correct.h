/* From the times of a pair of events to the span of the work between them. For the collector alone.
 */
#ifndef TIMING_EVENTS_CORRECT_H
#define TIMING_EVENTS_CORRECT_H

#include "state/backlog.h"

/* Takes a pair's times on the GPU's clock. Mark the slot as read only after the call. */
void correct_add(const struct batch *batch, const struct pending_work *work, uint32_t era,
                 int64_t start_ns, int64_t end_ns);

/* Corrects the pairs in the order in which they fired, and hands in their spans. */
void correct_flush(void);

#endif

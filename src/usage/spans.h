/* From event times to figures. For the collector alone; it makes no driver call. */
#ifndef USAGE_SPANS_H
#define USAGE_SPANS_H

#include "state/backlog.h"

/* Both keep finished work until settle_all, so that all streams are settled in order. The first
 * takes a pair's times on the GPU's clock; the second a true start, on the CPU's, and length. Mark
 * the slot as collected only after the call. */
void settle_add(const struct batch *batch, const struct pending_work *work, uint32_t era,
                int64_t start_ns, int64_t end_ns);
void settle_span(const struct batch *batch, const struct pending_work *work, uint64_t start_ns,
                 uint64_t length_ns);
void settle_lost(const struct pending_work *work, enum untimed_reason reason);

void settle_all(void);
/* The same for the last report: work that is still pending is not waited for. */
void settle_finish(void);

/* Any thread may read these. The collector's figures belong to that epoch. */
extern _Atomic uint32_t settled_epoch;
extern counter settled_event_ns; /* our events' own time on the GPU */

void settle_reset_after_fork(void);

#endif

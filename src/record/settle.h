/* From event times to figures. For the collector alone; it makes no driver call. */
#ifndef RECORD_SETTLE_H
#define RECORD_SETTLE_H

#include "record/backlog.h"

/* Keeps a finished pair's times, so that pairs from all streams can be settled in order. */
void settle_add(const struct batch *batch, const struct pending_work *work, uint32_t era,
                int64_t start_ns, int64_t end_ns);
void settle_all(void);

void settle_lost(const struct pending_work *work, enum untimed_reason reason);
void settle_reset_after_fork(void);

#endif

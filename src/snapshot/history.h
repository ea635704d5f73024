/* A snapshot's history of the steps, and their outliers. For steps.c. */
#ifndef SNAPSHOT_HISTORY_H
#define SNAPSHOT_HISTORY_H

#include "snapshot/parts.h"
#include "steps/loops.h"

/* `record` is a finished copy of the loop's. The wall time began at `origin_ns`. */
void snapshot_history(struct snapshot *snapshot, const struct loop *loop,
                      const struct record *record, uint64_t origin_ns);

#endif

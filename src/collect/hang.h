/* Notices GPU work that makes no progress, for GPUTIME_HANG. The collector publishes what is at the
 * front of each stream; the reporter judges by that, since the collector may be stuck too. */
#ifndef COLLECT_HANG_H
#define COLLECT_HANG_H

#include "state/backlog.h"
#include "state/wait_table.h"

#define HANG_STREAM_LIMIT 64

/* For the collector, before and after it asks the driver: the batches in use, the oldest first. */
void hang_observe(struct batch *const *batches, size_t count);

struct stuck_work {
    struct awaited work; /* empty if a pause hides what it is */
    uint64_t pending_ns;
    int device; /* 0 where it is not known */
    bool certain;
};

/* For the reporter. Lists what has been stuck for GPUTIME_HANG or more, and returns how many. */
size_t hang_find(struct stuck_work found[2 * HANG_STREAM_LIMIT]);

#endif

/* Gives each call in turn its place on its stream. For the collector alone. */
#ifndef USAGE_ESTIMATE_PLACING_H
#define USAGE_ESTIMATE_PLACING_H

#include "usage/estimate/stream_model.h"

#define MODELLED_STREAMS 64

extern struct stream_model stream_models[MODELLED_STREAMS];

/* GPU time that only an anchor revealed, since the last reset. Any thread may read it. */
extern counter unassigned_gpu_ns;

/* Work whose `start_ns`, `end_ns`, `ready_ns` and `event_ns` were measured. */
void place_timed(struct placed_call *call);
/* Work whose time is not known: the budget left it out, or it is still pending. */
void place_untimed(struct placed_call *call);
/* Sets `stream` to the one that the wait was for, if it can tell. */
void place_wait(struct placed_call *call);

/* No work of that call's stream that is open, or still to be placed, starts before this. */
uint64_t placing_fixed_until_ns(const struct read_call *read);

#endif

/* How the collector follows the program's resets. */
#ifndef USAGE_RESET_H
#define USAGE_RESET_H

#include "base/counter.h"

/* Any thread may read these. The collector's figures belong to that epoch. */
extern _Atomic uint32_t collected_epoch;
extern counter collected_event_ns; /* our events' own time on the GPU */
extern counter collected_by_cupti; /* launches */

/* For the collector. Clears its figures if there was a reset. Call it before adding to one. */
void spans_follow_reset(void);

#endif

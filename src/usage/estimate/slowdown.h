/* How much longer the run takes for the library. The calls are played again as they would have gone
 * without it: without its time on the threads, its events' time on the GPU, and their places in the
 * launch queue. A cost counts only as far as the program would have ended sooner. */
#ifndef USAGE_ESTIMATE_SLOWDOWN_H
#define USAGE_ESTIMATE_SLOWDOWN_H

#include "usage/estimate/stream_model.h"

/* For the collector: each call in order, once its place is final. */
void slowdown_add(const struct placed_call *call);

/* Since the last reset. Any thread may read it. */
extern counter slowdown_ns;

#endif

/* The main thread's time in regions, step by step. For the collector alone. */
#ifndef STEPS_REGION_TIMES_H
#define STEPS_REGION_TIMES_H

#include "steps/parts.h"

/* Adds each region's own time between the two, and the calls that began there. Each span must
 * follow the one before. False if the thread's history no longer holds all of it. */
bool region_times_add(struct parts *parts, uint64_t from_ns, uint64_t to_ns);

#endif

/* NVTX's start and end ranges. They may overlap, and end on another thread, so they are no regions:
 * each name is a timer with CPU times alone. Any thread. */
#ifndef API_NVTX_INTERVALS_H
#define API_NVTX_INTERVALS_H

#include <stdint.h>

/* Returns the range's id, or 0 if it is not recorded. */
uint64_t nvtx_interval_start(const char *name);

/* Any other id is ignored. */
void nvtx_interval_end(uint64_t id);

#endif

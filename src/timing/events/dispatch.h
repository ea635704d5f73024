/* The GPU's time to start a kernel, which falls between its two events. Any thread. */
#ifndef TIMING_EVENTS_DISPATCH_H
#define TIMING_EVENTS_DISPATCH_H

#include <stdint.h>

/* 0 for a device whose architecture has not been measured. */
uint64_t dispatch_ns(int device);

#endif

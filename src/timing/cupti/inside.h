/* The kernels inside a graph's launch. Their records are held until the launch is complete, so that
 * one with lost records adds to no figure. For the collector alone. */
#ifndef TIMING_CUPTI_INSIDE_H
#define TIMING_CUPTI_INSIDE_H

#include "state/kernel.h"
#include "timing/cupti/buffers.h"

#define HELD_RECORD_LIMIT 65536

/* A launch's list of records, which starts as 0. */
typedef uint32_t held_records;

/* False if there is no room. */
bool inside_hold(held_records *list, const struct cupti_record *record);
void inside_release(held_records *list);

/* Adds each record to its kernel and to the region of its capture. `row` is the graph's. */
void inside_count(held_records list, struct kernel *row, uint64_t launch_length_ns);

#endif

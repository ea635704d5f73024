/* The buffers that CUPTI fills, and the records in them. CUPTI calls the first two functions, and
 * any thread the next two; the rest are for the collector. */
#ifndef TIMING_CUPTI_BUFFERS_H
#define TIMING_CUPTI_BUFFERS_H

#include "timing/cupti/layout.h"
#include <stdbool.h>

pti_request cupti_buffer_lend;
pti_return cupti_buffer_take_back;

bool cupti_buffers_are_scarce(void);
/* Whether records have gone into a buffer past the limit since the last call. */
bool cupti_buffers_discarded(void);

/* A kernel, copy or memset. */
struct cupti_record {
    uint32_t correlation;
    uint64_t start_ns; /* on our clock; both are 0 if CUPTI has no times */
    uint64_t end_ns;
    const char *graph_kernel; /* the symbol, for a kernel inside a graph */
};

/* Reads buffers that have come back, until about `limit` records. Returns whether more wait. */
bool cupti_buffers_read(void (*take)(const struct cupti_record *), size_t limit);

/* A mark is passed once every buffer that was lent before it was taken has been read. Never 0. */
uint32_t cupti_buffers_mark(void);
uint32_t cupti_buffers_passed_mark(void);

#endif

/* What CUPTI has said so far about each call. For the collector alone.
 *
 * A record may come before its call has returned, and so before the work is in the backlog. */
#ifndef TIMING_CUPTI_RESULTS_H
#define TIMING_CUPTI_RESULTS_H

#include "timing/cupti/inside.h"

struct cupti_result {
    uint32_t correlation; /* 0 for a free place */
    uint32_t used_at;
    uint64_t start_ns; /* from its first record's start to its last one's end; 0 without any */
    uint64_t end_ns;
    held_records inside; /* of a graph */
    uint32_t records;
    uint32_t mark;    /* of the buffers that may hold more of it */
    uint16_t flushes; /* how many there had been when it was seen to have ended */
    bool has_ended : 1;
    bool lacks_times : 1; /* a record of it has none, or may be missing */
    bool lacks_inside : 1;
    bool complete : 1;
};

/* Once, on any thread, before there is any work to ask about. */
bool cupti_results_allocate(void);

/* Finds or adds it. Where there is no room, the one that was asked for longest ago is lost. */
struct cupti_result *cupti_result_get(uint32_t correlation);
void cupti_result_forget(struct cupti_result *result);
void cupti_results_age(void);

#endif

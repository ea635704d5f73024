#include "timing/events/event_clock.h"

#include <stddef.h>

/* A float holds 100 ms to within 4 ns, and 8 s to within 0.25 us. */
#define ANCHOR_REACH_NS 100000000
#define ERA_REACH_NS 8000000000

CUresult event_elapsed_ns(CUevent from, CUevent to, int64_t *ns) {
    float ms = 0;
    CUresult result = DRIVER(event_elapsed, &ms, from, to);
    if (result == CUDA_SUCCESS && !(ms > -1e12F && ms < 1e12F)) {
        return CUDA_ERROR_UNKNOWN;
    }
    *ns = result == CUDA_SUCCESS ? (int64_t)((double)ms * 1e6 + (ms < 0 ? -0.5 : 0.5)) : 0;
    return result;
}

CUresult event_clock_read(struct event_clock *clock, CUevent *event, int64_t *ns) {
    int64_t since_ns = 0;
    CUresult result =
        clock->anchor ? event_elapsed_ns(clock->anchor, *event, &since_ns) : CUDA_SUCCESS;
    *ns = clock->anchor_ns + since_ns;
    int64_t distance_ns = since_ns < 0 ? -since_ns : since_ns;
    if (result == CUDA_SUCCESS && (!clock->anchor || distance_ns > ANCHOR_REACH_NS)) {
        CUevent released = clock->anchor;
        clock->anchor = *event;
        clock->anchor_ns = *ns;
        clock->era += distance_ns > ERA_REACH_NS;
        *event = released;
    }
    return result;
}

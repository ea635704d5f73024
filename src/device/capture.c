#include "device/capture.h"

#define UNSEEN (1 << 30)

_Atomic int captures_open;
static _Atomic int graphics_captures;

enum capture_state capture_ask_driver(CUstream stream) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (DRIVER(stream_capturing, stream, &status) != CUDA_SUCCESS) {
        return CAPTURE_UNKNOWN;
    }
    if (status != CU_STREAM_CAPTURE_STATUS_NONE) {
        return CAPTURE_ACTIVE;
    }
    /* The headers don't promise that this query tells of a capture for graphics. */
    return LOAD(graphics_captures) > 0 ? CAPTURE_UNKNOWN : CAPTURE_NONE;
}

bool capture_seen_open(void) {
    return LOAD(captures_open) & ~UNSEEN;
}

void capture_opened(bool for_graphics) {
    atomic_fetch_add(&graphics_captures, for_graphics);
    atomic_fetch_add(&captures_open, 1);
}

/* The end of a capture that began unseen finds nothing to take off. */
static void count_down(_Atomic int *count) {
    int open = LOAD(*count);
    while ((open & ~UNSEEN) > 0 && !atomic_compare_exchange_weak(count, &open, open - 1)) {
    }
}

void capture_closed(bool for_graphics) {
    count_down(&captures_open);
    if (for_graphics) {
        count_down(&graphics_captures);
    }
}

void captures_may_begin_unseen(void) {
    atomic_fetch_or(&captures_open, UNSEEN);
}

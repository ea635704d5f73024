#include "device/capture.h"

_Atomic int captures_open;

enum capture_state capture_ask_driver(CUstream stream) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (DRIVER(stream_capturing, stream, &status) != CUDA_SUCCESS) {
        return CAPTURE_UNKNOWN;
    }
    return status == CU_STREAM_CAPTURE_STATUS_NONE ? CAPTURE_NONE : CAPTURE_ACTIVE;
}

void capture_opened(void) {
    atomic_fetch_add(&captures_open, 1);
}

void capture_closed(void) {
    int open = LOAD(captures_open);
    while (open > 0 && !atomic_compare_exchange_weak(&captures_open, &open, open - 1)) {
    }
}

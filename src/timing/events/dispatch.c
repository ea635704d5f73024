#include "timing/events/dispatch.h"

#include "device/context.h"

/* How much longer events read than CUPTI, per launch. scripts/gpu-check prints the row for the GPU
 * that it runs on. */
static const struct {
    int compute_capability;
    uint64_t dispatch_ns;
    const char *source;
} architectures[] = {
    {90, 1500, "H200, driver 580.178.04: 1.15 us in PyTorch training, 1.24 to 1.81 us in loops"},
};

uint64_t dispatch_ns(int device) {
    for (size_t i = 0; i < LENGTH(architectures) && LOAD(devices[device].seen); i++) {
        if (architectures[i].compute_capability == devices[device].compute_capability) {
            return architectures[i].dispatch_ns;
        }
    }
    return 0;
}

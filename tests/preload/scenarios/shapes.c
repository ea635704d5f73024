/* A training loop whose shape is set by words among its arguments. */
#include "scenario.h"
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

enum {
    KERNELS = 20,
    LAUNCHES = 400,
    STEPS = 600,
    SIDE_PERIOD = 80,
    READ_PERIOD = 7
};

static bool has(const char *word) {
    for (int i = 0; text_argument(i); i++) {
        if (strcmp(text_argument(i), word) == 0) {
            return true;
        }
    }
    return false;
}

static void follow(CUstream later, CUstream earlier, CUevent event) {
    CHECK(cuEventRecord(event, earlier));
    CHECK(cuStreamWaitEvent(later, event, 0));
}

/* "side": a second stream's kernels wait for the first stream, which waits for them at the end.
 * "varies": each step's kernels are longer or shorter, all by one factor.
 * "slows": from half way on they take half as long again.
 * "event": a step ends with a wait for an event, not for the device.
 * "reads": a result is read back every few launches.
 * Prints how long it took. */
SCENARIO(loop) {
    use_device(0);
    CUstream stream = new_stream();
    CUstream side_stream = new_stream();
    CUevent event;
    CHECK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    CUdeviceptr result;
    CHECK(cuMemAlloc(&result, sizeof(float)));
    CUfunction kernels[KERNELS];
    for (int i = 0; i < KERNELS; i++) {
        char name[32];
        snprintf(name, sizeof name, "spin_%d", i);
        kernels[i] = spin_kernel(name);
    }
    CUfunction side_kernel = has("side") ? spin_kernel("spin_side") : NULL;
    unsigned short inputs[3] = {1, 2, 3};
    uint64_t began_ns = gpusim_now();
    for (int step = 0; step < STEPS; step++) {
        double factor = has("varies")                       ? 0.4 + 1.2 * erand48(inputs)
                        : has("slows") && step >= STEPS / 2 ? 1.5
                                                            : 1;
        unsigned short layers[3] = {4, 5, 6};
        gpusim_spend(2 * MS);
        for (int i = 0; i < LAUNCHES; i++) {
            CUfunction kernel = kernels[nrand48(layers) % KERNELS];
            spin(kernel, stream, (uint64_t)(factor * (10e3 + 300e3 * erand48(layers))));
            if (side_kernel && i % SIDE_PERIOD == 1) {
                follow(side_stream, stream, event);
                spin(side_kernel, side_stream, (uint64_t)(factor * 3e6));
            }
            if (has("reads") && i % READ_PERIOD == 0) {
                float value;
                CHECK(cuMemcpyDtoHAsync(&value, result, sizeof value, stream));
                CHECK(cuStreamSynchronize(stream));
            }
        }
        if (side_kernel) {
            follow(stream, side_stream, event);
            spin(kernels[0], stream, 100 * US);
        }
        CHECK(cuEventRecord(event, stream));
        CHECK(has("event") ? cuEventSynchronize(event) : cuCtxSynchronize());
        usleep(500); /* for the collector, since the clock runs far faster than life */
    }
    printf("%llu\n", (unsigned long long)(gpusim_now() - began_ns));
}

/* The hazards that a program meets through the runtime API. For the simulator only. */
#include "hazards.h"

#include <cuda_runtime_api.h>
#include <errno.h>

static cudaError_t launch(const void *kernel, unsigned blocks, uint64_t ns) {
    void *parameters[] = {&ns};
    return cudaLaunchKernel(kernel, (dim3){blocks, 1, 1}, (dim3){1, 1, 1}, parameters, 0, NULL);
}

static void *reset(void *unused) {
    CHECK(cudaDeviceReset());
    return unused;
}

/* Argument: once, twice, or elsewhere (on a thread that has no context). */
SCENARIO(reset_with_work_pending) {
    const void *kernel = gpusim_register_kernel("spin");
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 10; i++) {
            CHECK(launch(kernel, 1, 2 * MS));
        }
        if (argument_is(0, "elsewhere")) {
            CHECK(pthread_join(start_thread(reset, NULL), NULL));
        } else {
            reset(NULL);
        }
        if (argument_is(0, "twice")) {
            reset(NULL);
        }
    }
}

/* Prints whether the reset waited for the other device. */
SCENARIO(reset_beside_a_busy_device) {
    const void *kernel = gpusim_register_kernel("spin");
    CHECK(cudaSetDevice(1));
    CHECK(launch(kernel, 1, 800 * MS));
    CHECK(cudaSetDevice(0));
    CHECK(launch(kernel, 1, MS));
    CHECK(cudaDeviceReset());
    CHECK(cudaSetDevice(1));
    say(cudaStreamQuery(NULL) == cudaErrorNotReady ? "running" : "finished");
    CHECK(cudaDeviceSynchronize());
}

#define SHOW(call) \
    (errno = EDOM, result = (call), printf("%s: %d, errno %d\n", #call, result, errno))

SCENARIO(errors) {
    const void *kernel = gpusim_register_kernel("spin");
    const void *trap = gpusim_register_kernel("trap");
    cudaError_t result;
    CHECK(launch(kernel, 1, MS));
    SHOW(cudaGetLastError());
    SHOW(launch(kernel, 0, MS));
    SHOW(launch(kernel, 1, MS));
    SHOW(cudaPeekAtLastError());
    SHOW(cudaGetLastError());
    SHOW(cudaGetLastError());
    SHOW(launch(trap, 1, 0));
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaGetLastError());
    SHOW(launch(kernel, 1, MS));
    SHOW(cudaGetLastError());
    SHOW(cudaDeviceReset());
    SHOW(launch(kernel, 1, MS));
    SHOW(cudaDeviceSynchronize());
}

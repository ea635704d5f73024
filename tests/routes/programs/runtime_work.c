/* runtime_work LAUNCH WAIT: uses the two runtime calls so named, on the default stream.
 *
 * A long kernel runs meanwhile on a blocking stream. The legacy default stream waits for it and the
 * per-thread one doesn't, so an event that goes to the wrong one changes the times. */
#include "expect.h"

#include <cuda_runtime_api.h>
#include <gpusim.h>

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define __cudaLaunchKernel __cudaLaunchKernel_ptsz
#endif

/* What nvcc's generated code calls. */
cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *function);
cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments,
                               size_t shared, cudaStream_t stream);

static const dim3 one = {1, 1, 1};

static cudaGraphExec_t capture(const void *function, void **arguments) {
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CHECK(cudaLaunchKernel(function, one, one, arguments, 0, stream));
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    return executable;
}

static void launch(const char *call, const void *function, uint64_t ns) {
    void *arguments[] = {&ns};
    if (is(call, "cudaLaunchKernel")) {
        CHECK(cudaLaunchKernel(function, one, one, arguments, 0, NULL));
    } else if (is(call, "__cudaLaunchKernel")) {
        cudaKernel_t kernel;
        CHECK(__cudaGetKernel(&kernel, function));
        CHECK(__cudaLaunchKernel(kernel, one, one, arguments, 0, NULL));
    } else if (is(call, "cudaLaunchCooperativeKernel")) {
        CHECK(cudaLaunchCooperativeKernel(function, one, one, arguments, 0, NULL));
    } else if (is(call, "cudaLaunchKernelExC")) {
        cudaLaunchConfig_t config = {.gridDim = one, .blockDim = one};
        CHECK(cudaLaunchKernelExC(&config, function, arguments));
    } else {
        EXPECT(is(call, "cudaGraphLaunch"));
        CHECK(cudaGraphLaunch(capture(function, arguments), NULL));
    }
}

static void wait_in(const char *call) {
    if (is(call, "cudaStreamSynchronize")) {
        CHECK(cudaStreamSynchronize(NULL));
    } else if (is(call, "cudaEventSynchronize")) {
        cudaEvent_t event;
        CHECK(cudaEventCreate(&event));
        CHECK(cudaEventRecord(event, NULL));
        CHECK(cudaEventSynchronize(event));
    } else {
        EXPECT(is(call, "cudaDeviceSynchronize"));
        CHECK(cudaDeviceSynchronize());
    }
}

int main(int argc, char **argv) {
    EXPECT(argc == 3);
    const void *background = gpusim_register_kernel("spin_background");
    const void *function = gpusim_register_kernel("spin");
    cudaStream_t blocking;
    uint64_t long_ns = 50 * MS;
    uint64_t start_ns = gpusim_now();
    CHECK(cudaStreamCreate(&blocking));
    CHECK(cudaLaunchKernel(background, one, one, (void *[]){&long_ns}, 0, blocking));
    for (uint64_t ms = 1; ms <= 3; ms++) {
        launch(argv[1], function, ms * MS);
    }
    wait_in(argv[2]);
    printf("%d ms\n", (int)((gpusim_now() - start_ns) / MS));
    wait_in("cudaDeviceSynchronize");
    return 0;
}

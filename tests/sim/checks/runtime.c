/* The runtime, built once for each of its forms. */
#include "harness.h"

#include <cuda_runtime_api.h>

/* What nvcc's generated code calls. */
cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *function);
cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments,
                               size_t shared_bytes, cudaStream_t stream);
cudaError_t __cudaLaunchKernel_ptsz(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments,
                                    size_t shared_bytes, cudaStream_t stream);
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                     cudaStream_t stream);
cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes, void *stream);

static const dim3 one = {1, 1, 1};

static void every_launch_form_reaches_the_driver_once(void) {
    const void *function = gpusim_register_kernel("spin");
    uint64_t ns = 100;
    void *arguments[] = {&ns};
    cudaKernel_t kernel;
    OK(__cudaGetKernel(&kernel, function));
    OK(cudaLaunchKernel(function, one, one, arguments, 0, NULL));
    OK(__cudaLaunchKernel(kernel, one, one, arguments, 0, NULL));
    OK(__cudaLaunchKernel_ptsz(kernel, one, one, arguments, 0, NULL));
    OK(cudaLaunchCooperativeKernel(function, one, one, arguments, 0, NULL));
    OK(cudaLaunchKernelExC(&(cudaLaunchConfig_t){.gridDim = one, .blockDim = one}, function,
                           arguments));
    OK(cudaDeviceSynchronize());
    assert_true(ledger_has("{\"symbol\": \"spin\", \"calls\": 5, \"gpu_ns\": 500}"));
    assert_int_equal(ledger_number("cuLaunchKernel_ptsz"), 1);
    assert_int_equal(ledger_number("sync_ns"), 500);
    assert_int_equal(gpusim_runtime_launches(), 5);
    assert_int_equal(gpusim_runtime_syncs(), 1);
    assert_int_equal(gpusim_violation_count(), 0);
}

static void a_kernel_handle_is_the_drivers(void) {
    cudaKernel_t kernel;
    const char *name;
    int version;
    OK(__cudaGetKernel(&kernel, gpusim_register_kernel("plain")));
    OK(cuKernelGetName(&name, kernel));
    assert_string_equal(name, "plain");
    OK(cudaRuntimeGetVersion(&version));
    assert_int_equal(version, RUNTIME_VERSION);
}

static void call_configurations_nest(void) {
    dim3 grid, block;
    size_t bytes;
    cudaStream_t stream;
    OK(__cudaPushCallConfiguration((dim3){7, 1, 1}, one, 16, cudaStreamPerThread));
    OK(__cudaPushCallConfiguration((dim3){9, 1, 1}, one, 0, NULL));
    OK(__cudaPopCallConfiguration(&grid, &block, &bytes, &stream));
    assert_int_equal(grid.x, 9);
    OK(__cudaPopCallConfiguration(&grid, &block, &bytes, &stream));
    assert_true(grid.x == 7 && bytes == 16 && stream == cudaStreamPerThread);
    assert_int_equal(__cudaPopCallConfiguration(&grid, &block, &bytes, &stream),
                     cudaErrorMissingConfiguration);
}

static void the_last_error_is_kept_until_it_is_read(void) {
    const void *function = gpusim_register_kernel("plain");
    assert_int_equal(cudaLaunchKernel(function, (dim3){0, 1, 1}, one, NULL, 0, NULL),
                     cudaErrorInvalidConfiguration);
    OK(cudaLaunchKernel(function, one, one, NULL, 0, NULL));
    assert_int_equal(cudaStreamQuery(NULL), cudaErrorNotReady);
    assert_int_equal(cudaPeekAtLastError(), cudaErrorInvalidConfiguration);
    assert_string_equal(cudaGetErrorName(cudaGetLastError()), "cudaErrorInvalidConfiguration");
    OK(cudaGetLastError());
}

static void *reset_device_1(void *unused) {
    OK(cudaSetDevice(1));
    OK(cudaDeviceReset());
    return unused;
}

static void kernels_follow_a_change_of_device_and_a_reset(void) {
    const void *function = gpusim_register_kernel("plain");
    OK(cudaLaunchKernel(function, one, one, NULL, 0, NULL));
    assert_int_equal(cudaSetDevice(2), cudaErrorInvalidDevice);
    OK(cudaSetDevice(1));
    OK(cudaLaunchKernel(gpusim_register_kernel("trap"), one, one, NULL, 0, NULL));
    OK(cudaLaunchKernel(function, one, one, NULL, 0, NULL));
    assert_int_equal(cudaDeviceSynchronize(), cudaErrorLaunchFailure);
    on_another_thread(reset_device_1, NULL);
    OK(cudaLaunchKernel(function, one, one, NULL, 0, NULL));
    OK(cudaDeviceSynchronize());
    assert_true(ledger_has("{\"index\": 0, \"launches\": 1,"));
    assert_true(ledger_has("{\"index\": 1, \"launches\": 3,"));
    assert_int_equal(gpusim_violation_count(), 0);
}

static void a_context_made_current_by_the_driver_is_used(void) {
    CUcontext context, found;
    cudaStream_t stream;
    OK(cuInit(0));
    OK(cuCtxCreate(&context, NULL, 0, 0));
    OK(cudaStreamCreate(&stream));
    OK(cuStreamGetCtx(stream, &found));
    assert_ptr_equal(found, context);
}

static void events_time_a_captured_graph(void) {
    const void *function = gpusim_register_kernel("plain");
    cudaStream_t stream;
    cudaEvent_t before, behind;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    cudaGraphNode_t first, second;
    size_t count = 1;
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    OK(cudaEventCreate(&before));
    OK(cudaEventCreate(&behind));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaLaunchKernel(function, one, one, NULL, 0, stream));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphGetNodes(graph, &first, &count));
    struct cudaKernelNodeParams node = {.func = (void *)function, .gridDim = one, .blockDim = one};
    OK(cudaGraphAddKernelNode(&second, graph, &first, 1, &node));
    OK(cudaGraphInstantiate(&exec, graph, 0));
    OK(cudaEventRecord(before, stream));
    OK(cudaGraphLaunch(exec, stream));
    OK(cudaEventRecord(behind, stream));
    OK(cudaEventSynchronize(behind));
    float ms;
    OK(cudaEventElapsedTime(&ms, before, behind));
    assert_true(ms == 0.02F);
}

static void memory_and_properties_come_from_the_driver(void) {
    struct cudaDeviceProp properties;
    OK(cudaGetDeviceProperties(&properties, 0));
    assert_string_equal(properties.name, "Simulated GPU");
    assert_int_equal(properties.warpSize, 32);
    char *device, host[5] = "";
    OK(cudaMalloc((void **)&device, sizeof host));
    OK(cudaMemset(device, '-', 4));
    OK(cudaMemcpyAsync(device + 1, "ok", 2, cudaMemcpyHostToDevice, NULL));
    OK(cudaMemcpy(host, device, 4, cudaMemcpyDefault));
    assert_string_equal(host, "-ok-");
    OK(cudaFree(device));
}

int main(void) {
    const struct sim_case cases[] = {
        CASE(every_launch_form_reaches_the_driver_once, ""),
        CASE(every_launch_form_reaches_the_driver_once, "GPUSIM_DRIVER_VERSION=11080"),
        CASE(a_kernel_handle_is_the_drivers, ""),
        CASE(call_configurations_nest, ""),
        CASE(the_last_error_is_kept_until_it_is_read, ""),
        CASE(kernels_follow_a_change_of_device_and_a_reset, "GPUSIM_DEVICES=2"),
        CASE(kernels_follow_a_change_of_device_and_a_reset,
             "GPUSIM_DEVICES=2 GPUSIM_DRIVER_VERSION=11080"),
        CASE(a_context_made_current_by_the_driver_is_used, ""),
        CASE(events_time_a_captured_graph, ""),
        CASE(memory_and_properties_come_from_the_driver, ""),
    };
    return RUN_CASES(cases);
}

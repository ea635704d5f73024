/* Launches and synchronisations: the calls that this copy of the runtime counts. */
#include "runtime.h"

#include <stdatomic.h>

/* A launch's arguments may themselves launch kernels, so configurations nest. */
#define MAX_CONFIGURATIONS 8

_Static_assert(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute), "passed on unconverted");

static _Atomic uint64_t launches, syncs;

static _Thread_local struct {
    cudaLaunchConfig_t stack[MAX_CONFIGURATIONS];
    int depth;
} configurations;

EXPORT uint64_t gpusim_runtime_launches(void) {
    return launches;
}

EXPORT uint64_t gpusim_runtime_syncs(void) {
    return syncs;
}

static cudaError_t count(_Atomic uint64_t *calls) {
    atomic_fetch_add_explicit(calls, 1, memory_order_relaxed);
    return context_bind();
}

/* The driver has no error of its own for a bad grid or block. */
static cudaError_t launch_error(cudaError_t error) {
    return error == cudaErrorInvalidValue ? cudaErrorInvalidConfiguration : error;
}

static cudaError_t launch(const struct driver *driver, const void *function, dim3 grid, dim3 block,
                          void **arguments, size_t shared_bytes, cudaStream_t stream) {
    CUfunction handle;
    TRY(kernel_handle(function, &handle));
    return launch_error(DRIVER(cuLaunchKernel, handle, grid.x, grid.y, grid.z, block.x, block.y,
                               block.z, (unsigned)shared_bytes, stream, arguments, NULL));
}

static cudaError_t launch_cooperative(const struct driver *driver, const void *function, dim3 grid,
                                      dim3 block, void **arguments, size_t shared_bytes,
                                      cudaStream_t stream) {
    CUfunction handle;
    TRY(kernel_handle(function, &handle));
    return launch_error(DRIVER(cuLaunchCooperativeKernel, handle, grid.x, grid.y, grid.z, block.x,
                               block.y, block.z, (unsigned)shared_bytes, stream, arguments));
}

static cudaError_t launch_configured(const struct driver *driver, const cudaLaunchConfig_t *config,
                                     const void *function, void **arguments) {
    if (!config) {
        return cudaErrorInvalidValue;
    }
    CUfunction handle;
    TRY(kernel_handle(function, &handle));
    CUlaunchConfig converted = {
        .gridDimX = config->gridDim.x,
        .gridDimY = config->gridDim.y,
        .gridDimZ = config->gridDim.z,
        .blockDimX = config->blockDim.x,
        .blockDimY = config->blockDim.y,
        .blockDimZ = config->blockDim.z,
        .sharedMemBytes = (unsigned)config->dynamicSmemBytes,
        .hStream = config->stream,
        .attrs = (CUlaunchAttribute *)config->attrs,
        .numAttrs = config->numAttrs,
    };
    return launch_error(DRIVER(cuLaunchKernelEx, &converted, handle, arguments, NULL));
}

static cudaError_t set_attribute(const struct driver *driver, const void *function,
                                 enum cudaFuncAttribute attribute, int value) {
    CUfunction handle;
    TRY(kernel_handle(function, &handle));
    return DRIVER(cuFuncSetAttribute, handle, (CUfunction_attribute)attribute, value);
}

/* clang-format off */
#define SHAPE dim3 grid, dim3 block, void **arguments, size_t shared_bytes, cudaStream_t stream

DEFINE_BOTH_WITH(count(&launches), cudaLaunchKernel, _ptsz, (const void *function, SHAPE),
    launch(driver, function, grid, block, arguments, shared_bytes, stream))
DEFINE_BOTH_WITH(count(&launches), __cudaLaunchKernel, _ptsz, (cudaKernel_t kernel, SHAPE),
    launch(driver, kernel, grid, block, arguments, shared_bytes, stream))
DEFINE_BOTH_WITH(count(&launches), cudaLaunchCooperativeKernel, _ptsz,
    (const void *function, SHAPE),
    launch_cooperative(driver, function, grid, block, arguments, shared_bytes, stream))
DEFINE_BOTH_WITH(count(&launches), cudaLaunchKernelExC, _ptsz,
    (const cudaLaunchConfig_t *config, const void *function, void **arguments),
    launch_configured(driver, config, function, arguments))
DEFINE_BOTH_WITH(count(&launches), cudaGraphLaunch, _ptsz,
    (cudaGraphExec_t exec, cudaStream_t stream), DRIVER(cuGraphLaunch, exec, stream))

DEFINE_BOTH_WITH(count(&syncs), cudaStreamSynchronize, _ptsz, (cudaStream_t stream),
    DRIVER(cuStreamSynchronize, stream))
DEFINE_WITH(legacy_driver, count(&syncs), cudaEventSynchronize, (cudaEvent_t event),
    DRIVER(cuEventSynchronize, event))
DEFINE_WITH(legacy_driver, count(&syncs), cudaDeviceSynchronize, (void),
    (driver->cuCtxSynchronize_v2 ? DRIVER(cuCtxSynchronize_v2, NULL) : DRIVER(cuCtxSynchronize)))

DEFINE(cudaFuncSetAttribute, (const void *function, enum cudaFuncAttribute attribute, int value),
    set_attribute(driver, function, attribute, value))
/* clang-format on */

EXPORT unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                            cudaStream_t stream) {
    if (configurations.depth == MAX_CONFIGURATIONS) {
        return remember(cudaErrorInvalidConfiguration);
    }
    configurations.stack[configurations.depth++] = (cudaLaunchConfig_t){
        .gridDim = grid, .blockDim = block, .dynamicSmemBytes = shared_bytes, .stream = stream};
    return cudaSuccess;
}

EXPORT cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes,
                                              void *stream) {
    if (configurations.depth == 0) {
        return remember(cudaErrorMissingConfiguration);
    }
    const cudaLaunchConfig_t *config = &configurations.stack[--configurations.depth];
    *grid = config->gridDim;
    *block = config->blockDim;
    *shared_bytes = config->dynamicSmemBytes;
    *(cudaStream_t *)stream = config->stream;
    return cudaSuccess;
}

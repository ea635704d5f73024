/* The simulated runtime's own interfaces. It knows the driver only through what cuGetProcAddress
 * hands out, and never calls its own exported names, which a preloaded library may have replaced.
 */
#ifndef GPUSIM_RUNTIME_H
#define GPUSIM_RUNTIME_H

/* Keeps cuda.h from renaming the fields below to the newest version of each call. */
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>
#undef __CUDA_API_VERSION_INTERNAL

#include "../allocate.h"
#include "gpusim.h"

#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>
#include <stdbool.h>

#ifdef GPUSIM_STATIC_RUNTIME
#define EXPORT
#else
#define EXPORT __attribute__((visibility("default")))
#endif

#define MAX_DEVICES 16

/* The name of a driver call, and the version whose signature is used. */
/* clang-format off */
#define DRIVER_CALLS(X) \
    X(cuInit, 2000) X(cuDeviceGetCount, 2000) X(cuDeviceGetName, 2000) X(cuDeviceGetUuid, 11040) \
    X(cuDeviceGetAttribute, 2000) X(cuDeviceTotalMem, 3020) X(cuDevicePrimaryCtxRetain, 7000) \
    X(cuDevicePrimaryCtxRelease, 11000) X(cuDevicePrimaryCtxReset, 11000) \
    X(cuCtxGetCurrent, 4000) X(cuCtxSetCurrent, 4000) X(cuCtxGetDevice, 2000) \
    X(cuCtxSynchronize, 2000) X(cuStreamCreate, 2000) X(cuStreamCreateWithPriority, 5050) \
    X(cuStreamDestroy, 4000) X(cuStreamQuery, 2000) X(cuStreamSynchronize, 2000) \
    X(cuStreamWaitEvent, 3020) X(cuEventCreate, 2000) X(cuEventDestroy, 4000) \
    X(cuEventRecord, 2000) X(cuEventRecordWithFlags, 11010) X(cuEventQuery, 2000) \
    X(cuEventSynchronize, 2000) X(cuEventElapsedTime, 2000) X(cuModuleLoadData, 2000) \
    X(cuModuleGetFunction, 2000) X(cuLibraryLoadData, 12000) X(cuLibraryUnload, 12000) \
    X(cuLibraryGetKernel, 12000) X(cuFuncSetAttribute, 9000) X(cuLaunchKernel, 4000) \
    X(cuLaunchKernelEx, 11060) X(cuLaunchCooperativeKernel, 9000) X(cuGraphLaunch, 10000) \
    X(cuStreamBeginCapture, 10010) X(cuStreamBeginCaptureToGraph, 12030) \
    X(cuStreamEndCapture, 10000) X(cuStreamIsCapturing, 10000) \
    X(cuThreadExchangeStreamCaptureMode, 10010) X(cuGraphCreate, 10000) X(cuGraphDestroy, 10000) \
    X(cuGraphAddEmptyNode, 10000) X(cuGraphAddKernelNode, 10000) X(cuGraphGetNodes, 10000) \
    X(cuGraphNodeGetType, 10000) X(cuGraphInstantiateWithFlags, 11040) \
    X(cuGraphExecDestroy, 10000) X(cuMemAlloc, 3020) X(cuMemAllocManaged, 6000) \
    X(cuMemHostAlloc, 2020) X(cuMemFree, 3020) X(cuMemFreeHost, 2000) X(cuMemGetInfo, 3020) \
    X(cuMemcpy, 4000) X(cuMemcpyHtoD, 3020) X(cuMemcpyDtoH, 3020) X(cuMemcpyDtoD, 3020) \
    X(cuMemcpyAsync, 4000) X(cuMemcpyHtoDAsync, 3020) X(cuMemcpyDtoHAsync, 3020) \
    X(cuMemcpyDtoDAsync, 3020) X(cuMemsetD8, 3020) X(cuMemsetD8Async, 3020)
/* clang-format on */

struct driver {
#define FIELD(name, version) PFN_##name##_v##version name;
    DRIVER_CALLS(FIELD)
#undef FIELD
    CUresult (*cuCtxSynchronize_v2)(CUcontext);
};

/* Filled in by runtime_start. The second has the per-thread form of each call that has one. */
extern struct driver legacy_driver, per_thread_driver;

/* Calls through the `driver` that is in scope. */
#define DRIVER(name, ...) \
    (driver->name ? (cudaError_t)driver->name(__VA_ARGS__) : cudaErrorCallRequiresNewerDriver)

#define TRY(call)                   \
    do {                            \
        cudaError_t tried = (call); \
        if (tried != cudaSuccess) { \
            return tried;           \
        }                           \
    } while (0)

/* Defines an exported call: `prepare` and then `work`, with the error kept for cudaGetLastError. */
#define DEFINE_WITH(table, prepare, name, parameters, work)           \
    EXPORT cudaError_t name parameters {                              \
        const struct driver *driver __attribute__((unused)) = &table; \
        cudaError_t prepared = prepare;                               \
        return remember(prepared == cudaSuccess ? work : prepared);   \
    }
#define DEFINE_WITHOUT_CONTEXT(name, parameters, work) \
    DEFINE_WITH(legacy_driver, runtime_start(), name, parameters, work)
#define DEFINE(name, parameters, work) \
    DEFINE_WITH(legacy_driver, context_bind(), name, parameters, work)
#define DEFINE_BOTH_WITH(prepare, name, suffix, parameters, work) \
    DEFINE_WITH(legacy_driver, prepare, name, parameters, work)   \
    DEFINE_WITH(per_thread_driver, prepare, name##suffix, parameters, work)
#define DEFINE_BOTH(name, suffix, parameters, work) \
    DEFINE_BOTH_WITH(context_bind(), name, suffix, parameters, work)

/* loader.c */

/* Guards the runtime's tables. */
void runtime_lock(void);
void runtime_unlock(void);
/* Loads and initialises the driver, once. */
cudaError_t runtime_start(void);
/* False before the start, at exit and in a forked child. */
bool runtime_is_running(void);

/* errors.c */

cudaError_t remember(cudaError_t error);

/* device.c */

/* Starts the runtime and gives this thread a context. */
cudaError_t context_bind(void);
int current_device(void);
/* Changes when the device is reset. */
unsigned device_generation(int device);

/* registry.c */

/* What to pass to the driver for a kernel's host function, or for a cudaKernel_t. */
cudaError_t kernel_handle(const void *function, CUfunction *handle);

#endif

/* Every CUDA call that the library wraps. A row yields the exported function, the wrappers that
 * look-ups hand out, and the entry by which they find them.
 *
 *   X(name, suffix, since, flavours, kind, (parameters), (arguments), fields of the kind's struct)
 *
 * `name` is what cuGetProcAddress is asked for, and `name` + `suffix` the exported symbol. `since`
 * is the CUDA version that brought this signature, as in cudaTypedefs.h; 0 for the runtime.
 * `flavours` is ONE, or PTSZ or PTDS where a twin has the per-thread default stream. `kind` names a
 * pair of functions, KIND_before and KIND_after, and their struct KIND_call.
 *
 * Handles newer than CUDA 11.8, and the runtime's, are void pointers, so that any cuda.h will do.
 */
#ifndef INTERPOSE_CALLS_H
#define INTERPOSE_CALLS_H

#include "interpose/copy_calls.h"
#include "interpose/setup_calls.h"
#include <cuda.h>

struct runtime_dim3 {
    unsigned x, y, z;
};

/* clang-format off */
#define GRID_PARAMETERS CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,    \
    unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared, CUstream stream,        \
    void **parameters
#define GRID_ARGUMENTS function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared,        \
    stream, parameters

#define RUNTIME_KERNEL(X, name)                                                                    \
    X(name, , 0, PTSZ, runtime_launch,                                                             \
      (const void *function, struct runtime_dim3 grid, struct runtime_dim3 block,                  \
       void **parameters, size_t shared, void *stream),                                            \
      (function, grid, block, parameters, shared, stream),                                         \
      .handle = function, .kind = HANDLE_HOST_STUB)

#define RUNTIME_CALLS(X)                                                                           \
    RUNTIME_KERNEL(X, cudaLaunchKernel)                                                            \
    RUNTIME_KERNEL(X, __cudaLaunchKernel)                                                          \
    RUNTIME_KERNEL(X, cudaLaunchCooperativeKernel)                                                 \
    X(cudaLaunchKernelExC, , 0, PTSZ, runtime_launch,                                              \
      (const void *config, const void *function, void **parameters),                               \
      (config, function, parameters), .handle = function, .kind = HANDLE_HOST_STUB)                \
    X(cudaGraphLaunch, , 0, PTSZ, runtime_launch, (void *graph, void *stream), (graph, stream),    \
      .handle = graph, .kind = HANDLE_GRAPH)                                                       \
    X(cudaStreamSynchronize, , 0, PTSZ, wait, (void *stream), (stream),                            \
      .kind = WAIT_STREAM, .target = stream)                                                       \
    X(cudaDeviceSynchronize, , 0, ONE, wait, (void), (), .kind = WAIT_DEVICE)                      \
    X(cudaEventSynchronize, , 0, ONE, wait, (void *event), (event), .kind = WAIT_EVENT)            \
    X(cudaDeviceReset, , 0, ONE, teardown, (void), (), .kind = TEARDOWN_CURRENT_DEVICE)

#define GRID_WORK .work = {.handle = function, .stream = stream,                                   \
    .size = (uint64_t)grid_x * grid_y * grid_z}

#define LAUNCH_CALLS(X)                                                                            \
    X(cuLaunchKernel, , 4000, PTSZ, launch, (GRID_PARAMETERS, void **extra),                       \
      (GRID_ARGUMENTS, extra), GRID_WORK)                                                          \
    X(cuLaunchCooperativeKernel, , 9000, PTSZ, launch, (GRID_PARAMETERS), (GRID_ARGUMENTS),        \
      GRID_WORK)                                                                                   \
    X(cuLaunchKernelEx, , 11060, PTSZ, launch,                                                     \
      (const CUlaunchConfig *shape, CUfunction function, void **parameters, void **extra),         \
      (shape, function, parameters, extra), .work.handle = function, .config = shape)              \
    X(cuGraphLaunch, , 10000, PTSZ, launch, (CUgraphExec graph, CUstream stream), (graph, stream), \
      .work = {.handle = graph, .kind = HANDLE_GRAPH, .stream = stream})

#define WAIT_CALLS(X)                                                                              \
    X(cuStreamSynchronize, , 2000, PTSZ, wait, (CUstream stream), (stream),                        \
      .kind = WAIT_STREAM, .target = stream)                                                       \
    X(cuCtxSynchronize, , 2000, ONE, wait, (void), (), .kind = WAIT_DEVICE)                        \
    X(cuCtxSynchronize, _v2, 13000, ONE, wait, (CUcontext context), (context),                     \
      .kind = WAIT_DEVICE)                                                                         \
    X(cuEventSynchronize, , 2000, ONE, wait, (CUevent event), (event), .kind = WAIT_EVENT)         \
    X(cuStreamQuery, , 2000, PTSZ, wait, (CUstream stream), (stream),                              \
      .kind = WAIT_POLL, .target = stream)                                                         \
    X(cuEventQuery, , 2000, ONE, wait, (CUevent event), (event),                                   \
      .kind = WAIT_POLL, .target = event)

/* Without "cuCtx", so that cuda.h's macros don't rename them on the way. */
#define CONTEXT_SWITCH(X, name, suffix, since, parameters, arguments, now_current)                 \
    X(cuCtx##name, suffix, since, ONE, rebinding, parameters, arguments, .context = now_current)

/* After these a stream's handle may stand for another stream or context. */
#define REBINDING_CALLS(X)                                                                         \
    CONTEXT_SWITCH(X, SetCurrent, , 4000, (CUcontext to), (to), to)                                \
    CONTEXT_SWITCH(X, PushCurrent, , 2000, (CUcontext to), (to), to)                               \
    CONTEXT_SWITCH(X, PushCurrent, _v2, 4000, (CUcontext to), (to), to)                            \
    CONTEXT_SWITCH(X, PopCurrent, , 2000, (CUcontext *old), (old), NULL)                           \
    CONTEXT_SWITCH(X, PopCurrent, _v2, 4000, (CUcontext *old), (old), NULL)                        \
    CONTEXT_SWITCH(X, Create, _v2, 3020, (CUcontext *made, unsigned flags, CUdevice device),       \
                   (made, flags, device), NULL)                                                    \
    CONTEXT_SWITCH(X, Create, _v3, 11040,                                                          \
                   (CUcontext *made, void *affinity, int count, unsigned flags, CUdevice device),  \
                   (made, affinity, count, flags, device), NULL)                                   \
    CONTEXT_SWITCH(X, Create, _v4, 12050,                                                          \
                   (CUcontext *made, void *options, unsigned flags, CUdevice device),              \
                   (made, options, flags, device), NULL)                                           \
    X(cuStreamDestroy, , 2000, ONE, rebinding, (CUstream stream), (stream), .destroyed = stream)   \
    X(cuStreamDestroy, _v2, 4000, ONE, rebinding, (CUstream stream), (stream), .destroyed = stream)

#define LOOK_UP_CALLS(X)                                                                           \
    X(cuGetProcAddress, , 11030, ONE, look_up,                                                     \
      (const char *name, void **found, int version, cuuint64_t flags),                             \
      (name, found, version, flags), name, found, version, flags, .has_status = false)             \
    X(cuGetProcAddress, _v2, 12000, ONE, look_up,                                                  \
      (const char *name, void **found, int version, cuuint64_t flags, void *status),               \
      (name, found, version, flags, status), name, found, version, flags, .has_status = true)

#define CAPTURE_CALLS(X)                                                                           \
    X(cuStreamBeginCapture, , 10000, PTSZ, capture, (CUstream stream), (stream), .begins = true)   \
    X(cuStreamBeginCapture, _v2, 10010, PTSZ, capture,                                             \
      (CUstream stream, CUstreamCaptureMode mode), (stream, mode), .begins = true)                 \
    X(cuStreamBeginCaptureToGraph, , 12030, PTSZ, capture,                                         \
      (CUstream stream, CUgraph graph, const CUgraphNode *after, const void *edges, size_t count,  \
       CUstreamCaptureMode mode), (stream, graph, after, edges, count, mode), .begins = true)      \
    X(cuStreamBeginRecaptureToGraph, , 13030, PTSZ, capture,                                       \
      (CUstream stream, CUstreamCaptureMode mode, CUgraph graph, void *callback, void *data),      \
      (stream, mode, graph, callback, data), .begins = true)                                       \
    X(cuStreamBeginCaptureToCig, , 13010, PTSZ, capture, (CUstream stream, void *options),         \
      (stream, options), .begins = true, .for_graphics = true)                                     \
    X(cuStreamEndCaptureToCig, , 13010, PTSZ, capture, (CUstream stream), (stream),                \
      .begins = false, .for_graphics = true)                                                       \
    X(cuStreamEndCapture, , 10000, PTSZ, capture, (CUstream stream, CUgraph *graph),               \
      (stream, graph), .begins = false)

#define CONTEXT_CALLS(X)                                                                           \
    X(cuCtxDestroy, , 2000, ONE, teardown, (CUcontext context), (context),                         \
      .kind = TEARDOWN_CONTEXT, .handle = context)                                                 \
    X(cuCtxDestroy, _v2, 4000, ONE, teardown, (CUcontext context), (context),                      \
      .kind = TEARDOWN_CONTEXT, .handle = context)                                                 \
    X(cuCtxDetach, , 2000, ONE, teardown, (CUcontext context), (context),                          \
      .kind = TEARDOWN_CONTEXT, .handle = context)                                                 \
    X(cuGreenCtxDestroy, , 12040, ONE, teardown, (void *context), (context),                       \
      .kind = TEARDOWN_GREEN_CONTEXT, .handle = context)                                           \
    X(cuDevicePrimaryCtxReset, , 7000, ONE, teardown, (CUdevice device), (device),                 \
      .kind = TEARDOWN_PRIMARY_RESET, .device = device)                                            \
    X(cuDevicePrimaryCtxReset, _v2, 11000, ONE, teardown, (CUdevice device), (device),             \
      .kind = TEARDOWN_PRIMARY_RESET, .device = device)                                            \
    X(cuDevicePrimaryCtxRelease, , 7000, ONE, teardown, (CUdevice device), (device),               \
      .kind = TEARDOWN_PRIMARY_RELEASE, .device = device)                                          \
    X(cuDevicePrimaryCtxRelease, _v2, 11000, ONE, teardown, (CUdevice device), (device),           \
      .kind = TEARDOWN_PRIMARY_RELEASE, .device = device)                                          \
    X(cuDevicePrimaryCtxRetain, , 7000, ONE, retain, (CUcontext *context, CUdevice device),        \
      (context, device), context, device)

#define NAMING_CALLS(X)                                                                            \
    X(cuModuleGetFunction, , 2000, ONE, naming,                                                    \
      (CUfunction *function, CUmodule module, const char *name), (function, module, name),         \
      .made = function, .name = name, .source = module, .loads = true)                               \
    X(cuLibraryGetKernel, , 12000, ONE, naming, (void *kernel, void *library, const char *name),   \
      (kernel, library, name), .made = kernel, .name = name, .source = library)                    \
    X(cuKernelGetFunction, , 12000, ONE, naming, (CUfunction *function, void *kernel),             \
      (function, kernel), .made = function, .source = kernel)                                      \
    X(cuModuleUnload, , 2000, ONE, unload, (CUmodule module), (module), .module = module)          \
    X(cuLibraryUnload, , 12000, ONE, unload, (void *library), (library), .module = library)        \
    X(cuGraphExecDestroy, , 10000, ONE, unload, (CUgraphExec graph), (graph), .graph = graph)

/* However a program starts to use CUPTI, one of these comes before it can lose anything to us. */
#define CUPTI_CALL(X, name, parameters, arguments)                                                 \
    X(name, , 0, ONE, cupti_use, parameters, arguments, .reason = "the program uses CUPTI")
#define CUPTI_CALLS(X)                                                                             \
    CUPTI_CALL(X, cuptiSubscribe, (void *handle, void *callback, void *data),                      \
               (handle, callback, data))                                                           \
    CUPTI_CALL(X, cuptiSubscribe_v2, (void *handle, void *callback, void *data, void *options),    \
               (handle, callback, data, options))                                                  \
    CUPTI_CALL(X, cuptiActivityRegisterCallbacks, (void *request, void *complete),                 \
               (request, complete))                                                                \
    CUPTI_CALL(X, cuptiActivityRegisterTimestampCallback, (void *clock), (clock))                  \
    CUPTI_CALL(X, cuptiActivityEnable, (unsigned activity), (activity))                            \
    CUPTI_CALL(X, cuptiActivityEnableContext, (CUcontext context, unsigned activity),              \
               (context, activity))                                                                \
    CUPTI_CALL(X, cuptiFinalize, (void), ())

#define DRIVER_LAYER_CALLS(X)                                                                      \
    LAUNCH_CALLS(X) COPY_CALLS(X) WAIT_CALLS(X) REBINDING_CALLS(X) GRAPH_CALLS(X)                  \
    LOOK_UP_CALLS(X) CAPTURE_CALLS(X) CONTEXT_CALLS(X) NAMING_CALLS(X) MEMORY_CALLS(X)             \
    LOADING_CALLS(X)

#define CALLS(X) RUNTIME_CALLS(X) DRIVER_LAYER_CALLS(X) CUPTI_CALLS(X)
/* clang-format on */

#endif

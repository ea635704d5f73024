/* The library's own calls into the CUDA driver that the program has loaded. Any thread. */
#ifndef DEVICE_DRIVER_H
#define DEVICE_DRIVER_H

#include "base/counter.h"
#include <cuda.h>
#include <stdbool.h>

/* The newest release whose calls are in interpose/calls.h. A look-up for a later one is wrapped
 * only if the driver gives the same function for this. */
#define CALLS_KNOWN_UP_TO 13050

/* field, symbol, the symbol in older drivers, parameters */
#define DRIVER_CALLS(X)                                                                          \
    X(version, "cuDriverGetVersion", NULL, (int *))                                              \
    X(device_name, "cuDeviceGetName", NULL, (char *, int, CUdevice))                             \
    X(device_attribute, "cuDeviceGetAttribute", NULL, (int *, CUdevice_attribute, CUdevice))     \
    X(device_uuid, "cuDeviceGetUuid_v2", "cuDeviceGetUuid", (CUuuid *, CUdevice))                \
    X(primary_state, "cuDevicePrimaryCtxGetState", NULL, (CUdevice, unsigned *, int *))          \
    X(context_current, "cuCtxGetCurrent", NULL, (CUcontext *))                                   \
    X(context_set, "cuCtxSetCurrent", NULL, (CUcontext))                                         \
    X(context_push, "cuCtxPushCurrent_v2", "cuCtxPushCurrent", (CUcontext))                      \
    X(context_pop, "cuCtxPopCurrent_v2", "cuCtxPopCurrent", (CUcontext *))                       \
    X(context_device, "cuCtxGetDevice", NULL, (CUdevice *))                                      \
    X(context_id, "cuCtxGetId", NULL, (CUcontext, unsigned long long *))                         \
    X(context_wait, "cuCtxSynchronize", NULL, (void))                                            \
    X(event_wait, "cuEventSynchronize", NULL, (CUevent))                                         \
    X(memory_info, "cuMemGetInfo_v2", NULL, (size_t *, size_t *))                                \
    X(pointer_attribute, "cuPointerGetAttribute", NULL,                                          \
      (void *, CUpointer_attribute, CUdeviceptr))                                                \
    X(pointer_attributes, "cuPointerGetAttributes", NULL,                                        \
      (unsigned, CUpointer_attribute *, void **, CUdeviceptr))                                   \
    X(array_descriptor, "cuArray3DGetDescriptor_v2", NULL, (CUDA_ARRAY3D_DESCRIPTOR *, CUarray)) \
    X(graph_nodes, "cuGraphGetNodes", NULL, (CUgraph, CUgraphNode *, size_t *))                  \
    X(node_type, "cuGraphNodeGetType", NULL, (CUgraphNode, CUgraphNodeType *))                   \
    X(node_kernel, "cuGraphKernelNodeGetParams_v2", "cuGraphKernelNodeGetParams",                \
      (CUgraphNode, void *))                                                                     \
    X(node_graph, "cuGraphChildGraphNodeGetGraph", NULL, (CUgraphNode, CUgraph *))               \
    X(capture_info, "cuStreamGetCaptureInfo_v2", NULL,                                           \
      (CUstream, CUstreamCaptureStatus *, cuuint64_t *, CUgraph *, const CUgraphNode **,         \
       size_t *))                                                                                \
    X(context_of_green, "cuCtxFromGreenCtx", NULL, (CUcontext *, void *))                        \
    X(stream_context, "cuStreamGetCtx", NULL, (CUstream, CUcontext *))                           \
    X(stream_capturing, "cuStreamIsCapturing", NULL, (CUstream, CUstreamCaptureStatus *))        \
    X(capture_mode, "cuThreadExchangeStreamCaptureMode", NULL, (CUstreamCaptureMode *))          \
    X(event_create, "cuEventCreate", NULL, (CUevent *, unsigned))                                \
    X(event_destroy, "cuEventDestroy_v2", "cuEventDestroy", (CUevent))                           \
    X(event_record, "cuEventRecord", NULL, (CUevent, CUstream))                                  \
    X(event_query, "cuEventQuery", NULL, (CUevent))                                              \
    X(event_elapsed, "cuEventElapsedTime_v2", "cuEventElapsedTime", (float *, CUevent, CUevent)) \
    X(function_name, "cuFuncGetName", NULL, (const char **, const void *))                       \
    X(kernel_name, "cuKernelGetName", NULL, (const char **, const void *))

#define DRIVER_FIELD(field, symbol, older, parameters) CUresult(*_Atomic field) parameters;
struct driver {
    DRIVER_CALLS(DRIVER_FIELD)
    _Atomic int release; /* as CUDA_VERSION counts; 0 if the driver doesn't say */
    _Atomic bool loaded;
};
#undef DRIVER_FIELD

extern struct driver driver;

/* A call that this driver lacks fails like any other. */
#define DRIVER(field, ...) \
    (LOAD(driver.field) ? LOAD(driver.field)(__VA_ARGS__) : CUDA_ERROR_NOT_SUPPORTED)

/* Fills the table from libcuda.so.1, else from the library that holds `some_call` (or NULL).
 * Never loads or initialises the driver. */
void driver_find(const void *some_call);

static inline void driver_require(const void *some_call) {
    if (UNLIKELY(!LOAD(driver.loaded))) {
        driver_find(some_call);
    }
}

/* The stream that a call's argument stands for, as any of our own calls will understand it. */
static inline CUstream driver_stream(CUstream given, bool per_thread) {
    return given ? given : per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

static inline bool driver_stream_is_default(CUstream stream) {
    return stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

#endif

/* Streams, events, capture and graphs. Their handles, flags and enumerations are the driver's. */
#include "runtime.h"

static cudaError_t add_kernel_node(const struct driver *driver, cudaGraphNode_t *node,
                                   cudaGraph_t graph, const cudaGraphNode_t *dependencies,
                                   size_t count, const struct cudaKernelNodeParams *kernel) {
    if (!kernel) {
        return cudaErrorInvalidValue;
    }
    CUDA_KERNEL_NODE_PARAMS_v1 converted = {
        .gridDimX = kernel->gridDim.x,
        .gridDimY = kernel->gridDim.y,
        .gridDimZ = kernel->gridDim.z,
        .blockDimX = kernel->blockDim.x,
        .blockDimY = kernel->blockDim.y,
        .blockDimZ = kernel->blockDim.z,
        .sharedMemBytes = kernel->sharedMemBytes,
        .kernelParams = kernel->kernelParams,
        .extra = kernel->extra,
    };
    TRY(kernel_handle(kernel->func, &converted.func));
    return DRIVER(cuGraphAddKernelNode, node, graph, dependencies, count, &converted);
}

/* clang-format off */
DEFINE(cudaStreamCreate, (cudaStream_t *stream), DRIVER(cuStreamCreate, stream, 0))
DEFINE(cudaStreamCreateWithFlags, (cudaStream_t *stream, unsigned flags),
    DRIVER(cuStreamCreate, stream, flags))
DEFINE(cudaStreamCreateWithPriority, (cudaStream_t *stream, unsigned flags, int priority),
    DRIVER(cuStreamCreateWithPriority, stream, flags, priority))
DEFINE(cudaStreamDestroy, (cudaStream_t stream), DRIVER(cuStreamDestroy, stream))
DEFINE_BOTH(cudaStreamQuery, _ptsz, (cudaStream_t stream), DRIVER(cuStreamQuery, stream))
DEFINE_BOTH(cudaStreamWaitEvent, _ptsz, (cudaStream_t stream, cudaEvent_t event, unsigned flags),
    DRIVER(cuStreamWaitEvent, stream, event, flags))

DEFINE(cudaEventCreate, (cudaEvent_t *event), DRIVER(cuEventCreate, event, 0))
DEFINE(cudaEventCreateWithFlags, (cudaEvent_t *event, unsigned flags),
    DRIVER(cuEventCreate, event, flags))
DEFINE(cudaEventDestroy, (cudaEvent_t event), DRIVER(cuEventDestroy, event))
DEFINE_BOTH(cudaEventRecord, _ptsz, (cudaEvent_t event, cudaStream_t stream),
    DRIVER(cuEventRecord, event, stream))
DEFINE_BOTH(cudaEventRecordWithFlags, _ptsz,
    (cudaEvent_t event, cudaStream_t stream, unsigned flags),
    DRIVER(cuEventRecordWithFlags, event, stream, flags))
DEFINE(cudaEventQuery, (cudaEvent_t event), DRIVER(cuEventQuery, event))
DEFINE(cudaEventElapsedTime, (float *ms, cudaEvent_t start, cudaEvent_t end),
    DRIVER(cuEventElapsedTime, ms, start, end))

DEFINE_BOTH(cudaStreamBeginCapture, _ptsz, (cudaStream_t stream, enum cudaStreamCaptureMode mode),
    DRIVER(cuStreamBeginCapture, stream, (CUstreamCaptureMode)mode))
DEFINE_BOTH(cudaStreamBeginCaptureToGraph, _ptsz,
    (cudaStream_t stream, cudaGraph_t graph, const cudaGraphNode_t *dependencies,
     const cudaGraphEdgeData *edges, size_t count, enum cudaStreamCaptureMode mode),
    DRIVER(cuStreamBeginCaptureToGraph, stream, graph, dependencies,
           (const CUgraphEdgeData *)edges, count, (CUstreamCaptureMode)mode))
DEFINE_BOTH(cudaStreamEndCapture, _ptsz, (cudaStream_t stream, cudaGraph_t *graph),
    DRIVER(cuStreamEndCapture, stream, graph))
DEFINE_BOTH(cudaStreamIsCapturing, _ptsz,
    (cudaStream_t stream, enum cudaStreamCaptureStatus *status),
    DRIVER(cuStreamIsCapturing, stream, (CUstreamCaptureStatus *)status))
DEFINE_WITHOUT_CONTEXT(cudaThreadExchangeStreamCaptureMode, (enum cudaStreamCaptureMode *mode),
    DRIVER(cuThreadExchangeStreamCaptureMode, (CUstreamCaptureMode *)mode))

DEFINE(cudaGraphCreate, (cudaGraph_t *graph, unsigned flags), DRIVER(cuGraphCreate, graph, flags))
DEFINE(cudaGraphDestroy, (cudaGraph_t graph), DRIVER(cuGraphDestroy, graph))
DEFINE(cudaGraphAddEmptyNode,
    (cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *dependencies, size_t count),
    DRIVER(cuGraphAddEmptyNode, node, graph, dependencies, count))
DEFINE(cudaGraphAddKernelNode,
    (cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *dependencies, size_t count,
     const struct cudaKernelNodeParams *kernel),
    add_kernel_node(driver, node, graph, dependencies, count, kernel))
DEFINE(cudaGraphGetNodes, (cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count),
    DRIVER(cuGraphGetNodes, graph, nodes, count))
DEFINE(cudaGraphNodeGetType, (cudaGraphNode_t node, enum cudaGraphNodeType *type),
    DRIVER(cuGraphNodeGetType, node, (CUgraphNodeType *)type))
DEFINE(cudaGraphInstantiate, (cudaGraphExec_t *exec, cudaGraph_t graph, unsigned long long flags),
    DRIVER(cuGraphInstantiateWithFlags, exec, graph, flags))
DEFINE(cudaGraphInstantiateWithFlags,
    (cudaGraphExec_t *exec, cudaGraph_t graph, unsigned long long flags),
    DRIVER(cuGraphInstantiateWithFlags, exec, graph, flags))
DEFINE(cudaGraphExecDestroy, (cudaGraphExec_t exec), DRIVER(cuGraphExecDestroy, exec))
/* clang-format on */

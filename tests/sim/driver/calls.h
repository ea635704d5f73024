/* The table of driver calls. A row yields the exported symbol, the answer of cuGetProcAddress, the
 * ledger's counter, and the declaration of sim_<symbol>, which does the work.
 *
 *   CALL(name, version suffix, CUDA version that brought it, what it needs, parameter types...)
 *   STREAM_CALL(name, version suffix, per-thread suffix, ...the same)
 *
 * The versions are those of cudaTypedefs.h, and the compiler checks the types against cuda.h. */
#ifndef GPUSIM_CALLS_H
#define GPUSIM_CALLS_H

/* Declares every version of a call under its own symbol, in place of macros for the newest. */
#define __CUDA_API_VERSION_INTERNAL
#include "../later_cuda.h"

enum needs {
    NOTHING = 0,
    DRIVER = 1,              /* cuInit has been called */
    CONTEXT = DRIVER | 2,    /* a usable context is current */
    NO_CAPTURE = DRIVER | 4, /* "potentially unsafe" in the terms of stream capture */
    ALLOCATES = CONTEXT | NO_CAPTURE,
};

/* clang-format off */
#define LAUNCH_TYPES CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
    unsigned, CUstream, void **
#define ADD_NODE_TYPES CUgraphNode *, CUgraph, const CUgraphNode *, size_t
#define PEER_TYPES CUdeviceptr, CUcontext, CUdeviceptr, CUcontext, size_t
#define FILL_2D_TYPES(element) CUdeviceptr, size_t, element, size_t, size_t
#define BATCH_TYPES CUdeviceptr *, CUdeviceptr *, size_t *, size_t, CUmemcpyAttributes *, \
    size_t *, size_t

#define CALLS_OF_CUDA_11(CALL, STREAM_CALL) \
    CALL(cuInit, , 2000, NOTHING, unsigned) \
    CALL(cuDriverGetVersion, , 2020, NOTHING, int *) \
    CALL(cuGetErrorName, , 6000, NOTHING, CUresult, const char **) \
    CALL(cuGetErrorString, , 6000, NOTHING, CUresult, const char **) \
    CALL(cuGetProcAddress, , 11030, NOTHING, const char *, void **, int, cuuint64_t) \
    \
    CALL(cuDeviceGet, , 2000, DRIVER, CUdevice *, int) \
    CALL(cuDeviceGetCount, , 2000, DRIVER, int *) \
    CALL(cuDeviceGetName, , 2000, DRIVER, char *, int, CUdevice) \
    CALL(cuDeviceGetUuid, _v2, 11040, DRIVER, CUuuid *, CUdevice) \
    CALL(cuDeviceGetAttribute, , 2000, DRIVER, int *, CUdevice_attribute, CUdevice) \
    CALL(cuDeviceComputeCapability, , 2000, DRIVER, int *, int *, CUdevice) \
    CALL(cuDeviceTotalMem, _v2, 3020, DRIVER, size_t *, CUdevice) \
    CALL(cuDeviceCanAccessPeer, , 4000, DRIVER, int *, CUdevice, CUdevice) \
    \
    CALL(cuDevicePrimaryCtxRetain, , 7000, DRIVER, CUcontext *, CUdevice) \
    CALL(cuDevicePrimaryCtxRelease, , 7000, DRIVER, CUdevice) \
    CALL(cuDevicePrimaryCtxRelease, _v2, 11000, DRIVER, CUdevice) \
    CALL(cuDevicePrimaryCtxReset, , 7000, DRIVER, CUdevice) \
    CALL(cuDevicePrimaryCtxReset, _v2, 11000, DRIVER, CUdevice) \
    CALL(cuDevicePrimaryCtxGetState, , 7000, DRIVER, CUdevice, unsigned *, int *) \
    CALL(cuCtxCreate, _v2, 3020, DRIVER, CUcontext *, unsigned, CUdevice) \
    CALL(cuCtxCreate, _v3, 11040, DRIVER, CUcontext *, CUexecAffinityParam *, int, unsigned, \
         CUdevice) \
    CALL(cuCtxDestroy, , 2000, DRIVER, CUcontext) \
    CALL(cuCtxDestroy, _v2, 4000, DRIVER, CUcontext) \
    CALL(cuCtxPushCurrent, _v2, 4000, DRIVER, CUcontext) \
    CALL(cuCtxPopCurrent, _v2, 4000, DRIVER, CUcontext *) \
    CALL(cuCtxSetCurrent, , 4000, DRIVER, CUcontext) \
    CALL(cuCtxGetCurrent, , 4000, DRIVER, CUcontext *) \
    CALL(cuCtxGetDevice, , 2000, DRIVER, CUdevice *) \
    CALL(cuCtxSynchronize, , 2000, DRIVER) \
    \
    CALL(cuStreamCreate, , 2000, CONTEXT, CUstream *, unsigned) \
    CALL(cuStreamCreateWithPriority, , 5050, CONTEXT, CUstream *, unsigned, int) \
    CALL(cuStreamDestroy, , 2000, DRIVER, CUstream) \
    CALL(cuStreamDestroy, _v2, 4000, DRIVER, CUstream) \
    STREAM_CALL(cuStreamGetCtx, , _ptsz, 9020, DRIVER, CUstream, CUcontext *) \
    STREAM_CALL(cuStreamGetFlags, , _ptsz, 5050, DRIVER, CUstream, unsigned *) \
    STREAM_CALL(cuStreamQuery, , _ptsz, 2000, NO_CAPTURE, CUstream) \
    STREAM_CALL(cuStreamSynchronize, , _ptsz, 2000, NO_CAPTURE, CUstream) \
    STREAM_CALL(cuStreamWaitEvent, , _ptsz, 3020, DRIVER, CUstream, CUevent, unsigned) \
    \
    CALL(cuEventCreate, , 2000, CONTEXT, CUevent *, unsigned) \
    CALL(cuEventDestroy, _v2, 4000, DRIVER, CUevent) \
    STREAM_CALL(cuEventRecord, , _ptsz, 2000, DRIVER, CUevent, CUstream) \
    STREAM_CALL(cuEventRecordWithFlags, , _ptsz, 11010, DRIVER, CUevent, CUstream, unsigned) \
    CALL(cuEventQuery, , 2000, DRIVER, CUevent) \
    CALL(cuEventSynchronize, , 2000, DRIVER, CUevent) \
    CALL(cuEventElapsedTime, , 2000, DRIVER, float *, CUevent, CUevent) \
    \
    CALL(cuModuleLoad, , 2000, CONTEXT, CUmodule *, const char *) \
    CALL(cuModuleLoadData, , 2000, CONTEXT, CUmodule *, const void *) \
    CALL(cuModuleLoadDataEx, , 2010, CONTEXT, CUmodule *, const void *, unsigned, CUjit_option *, \
         void **) \
    CALL(cuModuleLoadFatBinary, , 2000, CONTEXT, CUmodule *, const void *) \
    CALL(cuModuleUnload, , 2000, DRIVER, CUmodule) \
    CALL(cuModuleGetFunction, , 2000, DRIVER, CUfunction *, CUmodule, const char *) \
    CALL(cuFuncSetAttribute, , 9000, DRIVER, CUfunction, CUfunction_attribute, int) \
    \
    STREAM_CALL(cuLaunchKernel, , _ptsz, 4000, DRIVER, LAUNCH_TYPES, void **) \
    STREAM_CALL(cuLaunchCooperativeKernel, , _ptsz, 9000, DRIVER, LAUNCH_TYPES) \
    STREAM_CALL(cuLaunchKernelEx, , _ptsz, 11060, DRIVER, const CUlaunchConfig *, CUfunction, \
                void **, void **) \
    STREAM_CALL(cuGraphLaunch, , _ptsz, 10000, DRIVER, CUgraphExec, CUstream) \
    \
    STREAM_CALL(cuStreamBeginCapture, , _ptsz, 10000, DRIVER, CUstream) \
    STREAM_CALL(cuStreamBeginCapture, _v2, _ptsz, 10010, DRIVER, CUstream, CUstreamCaptureMode) \
    STREAM_CALL(cuStreamEndCapture, , _ptsz, 10000, DRIVER, CUstream, CUgraph *) \
    STREAM_CALL(cuStreamIsCapturing, , _ptsz, 10000, DRIVER, CUstream, CUstreamCaptureStatus *) \
    STREAM_CALL(cuStreamGetCaptureInfo, _v2, _ptsz, 11030, DRIVER, CUstream, \
                CUstreamCaptureStatus *, cuuint64_t *, CUgraph *, const CUgraphNode **, size_t *) \
    CALL(cuThreadExchangeStreamCaptureMode, , 10010, DRIVER, CUstreamCaptureMode *) \
    \
    CALL(cuGraphCreate, , 10000, DRIVER, CUgraph *, unsigned) \
    CALL(cuGraphDestroy, , 10000, DRIVER, CUgraph) \
    CALL(cuGraphAddEmptyNode, , 10000, DRIVER, ADD_NODE_TYPES) \
    CALL(cuGraphAddKernelNode, , 10000, DRIVER, ADD_NODE_TYPES, \
         const CUDA_KERNEL_NODE_PARAMS_v1 *) \
    CALL(cuGraphAddMemcpyNode, , 10000, DRIVER, ADD_NODE_TYPES, const CUDA_MEMCPY3D *, CUcontext) \
    CALL(cuGraphAddEventRecordNode, , 11010, DRIVER, ADD_NODE_TYPES, CUevent) \
    CALL(cuGraphGetNodes, , 10000, DRIVER, CUgraph, CUgraphNode *, size_t *) \
    CALL(cuGraphNodeGetType, , 10000, DRIVER, CUgraphNode, CUgraphNodeType *) \
    CALL(cuGraphInstantiate, _v2, 11000, CONTEXT, CUgraphExec *, CUgraph, CUgraphNode *, char *, \
         size_t) \
    CALL(cuGraphInstantiateWithFlags, , 11040, CONTEXT, CUgraphExec *, CUgraph, \
         unsigned long long) \
    CALL(cuGraphExecKernelNodeSetParams, , 10010, DRIVER, CUgraphExec, CUgraphNode, \
         const CUDA_KERNEL_NODE_PARAMS_v1 *) \
    CALL(cuGraphExecMemcpyNodeSetParams, , 10020, DRIVER, CUgraphExec, CUgraphNode, \
         const CUDA_MEMCPY3D *, CUcontext) \
    CALL(cuGraphKernelNodeGetParams, , 10000, DRIVER, CUgraphNode, CUDA_KERNEL_NODE_PARAMS_v1 *) \
    CALL(cuGraphAddChildGraphNode, , 10000, DRIVER, ADD_NODE_TYPES, CUgraph) \
    CALL(cuGraphChildGraphNodeGetGraph, , 10000, DRIVER, CUgraphNode, CUgraph *) \
    CALL(cuGraphExecUpdate, , 10020, DRIVER, CUgraphExec, CUgraph, CUgraphNode *, \
         CUgraphExecUpdateResult *) \
    STREAM_CALL(cuGraphUpload, , _ptsz, 11010, DRIVER, CUgraphExec, CUstream) \
    CALL(cuGraphExecDestroy, , 10000, DRIVER, CUgraphExec) \
    \
    CALL(cuMemAlloc, _v2, 3020, ALLOCATES, CUdeviceptr *, size_t) \
    CALL(cuMemAllocManaged, , 6000, ALLOCATES, CUdeviceptr *, size_t, unsigned) \
    CALL(cuMemAllocHost, _v2, 3020, ALLOCATES, void **, size_t) \
    CALL(cuMemHostAlloc, , 2020, ALLOCATES, void **, size_t, unsigned) \
    CALL(cuMemFree, _v2, 3020, NO_CAPTURE, CUdeviceptr) \
    CALL(cuMemFreeHost, , 2000, NO_CAPTURE, void *) \
    STREAM_CALL(cuMemAllocAsync, , _ptsz, 11020, CONTEXT, CUdeviceptr *, size_t, CUstream) \
    STREAM_CALL(cuMemFreeAsync, , _ptsz, 11020, CONTEXT, CUdeviceptr, CUstream) \
    CALL(cuMemAddressReserve, , 10020, DRIVER, CUdeviceptr *, size_t, size_t, CUdeviceptr, \
         unsigned long long) \
    CALL(cuMemAddressFree, , 10020, DRIVER, CUdeviceptr, size_t) \
    CALL(cuMemCreate, , 10020, DRIVER, CUmemGenericAllocationHandle *, size_t, \
         const CUmemAllocationProp *, unsigned long long) \
    CALL(cuMemRelease, , 10020, DRIVER, CUmemGenericAllocationHandle) \
    CALL(cuMemMap, , 10020, CONTEXT, CUdeviceptr, size_t, size_t, CUmemGenericAllocationHandle, \
         unsigned long long) \
    CALL(cuMemSetAccess, , 10020, DRIVER, CUdeviceptr, size_t, const CUmemAccessDesc *, size_t) \
    CALL(cuMemUnmap, , 10020, DRIVER, CUdeviceptr, size_t) \
    CALL(cuMemGetInfo, _v2, 3020, CONTEXT, size_t *, size_t *) \
    CALL(cuMemAllocPitch, _v2, 3020, ALLOCATES, CUdeviceptr *, size_t *, size_t, size_t, unsigned) \
    CALL(cuMemHostRegister, _v2, 6050, ALLOCATES, void *, size_t, unsigned) \
    CALL(cuMemHostUnregister, , 4000, NO_CAPTURE, void *) \
    CALL(cuPointerGetAttribute, , 4000, DRIVER, void *, CUpointer_attribute, CUdeviceptr) \
    CALL(cuPointerGetAttributes, , 7000, DRIVER, unsigned, CUpointer_attribute *, void **, \
         CUdeviceptr) \
    CALL(cuArrayCreate, _v2, 3020, ALLOCATES, CUarray *, const CUDA_ARRAY_DESCRIPTOR *) \
    CALL(cuArray3DCreate, _v2, 3020, ALLOCATES, CUarray *, const CUDA_ARRAY3D_DESCRIPTOR *) \
    CALL(cuArray3DGetDescriptor, _v2, 3020, DRIVER, CUDA_ARRAY3D_DESCRIPTOR *, CUarray) \
    CALL(cuArrayDestroy, , 2000, NO_CAPTURE, CUarray) \
    \
    CALL(cuMemcpyHtoD, , 2000, CONTEXT, CUdeviceptr_v1, const void *, unsigned) \
    STREAM_CALL(cuMemcpy, , _ptds, 4000, DRIVER, CUdeviceptr, CUdeviceptr, size_t) \
    STREAM_CALL(cuMemcpyHtoD, _v2, _ptds, 3020, DRIVER, CUdeviceptr, const void *, size_t) \
    STREAM_CALL(cuMemcpyDtoH, _v2, _ptds, 3020, DRIVER, void *, CUdeviceptr, size_t) \
    STREAM_CALL(cuMemcpyDtoD, _v2, _ptds, 3020, DRIVER, CUdeviceptr, CUdeviceptr, size_t) \
    STREAM_CALL(cuMemcpyAsync, , _ptsz, 4000, DRIVER, CUdeviceptr, CUdeviceptr, size_t, CUstream) \
    STREAM_CALL(cuMemcpyHtoDAsync, _v2, _ptsz, 3020, DRIVER, CUdeviceptr, const void *, size_t, \
                CUstream) \
    STREAM_CALL(cuMemcpyDtoHAsync, _v2, _ptsz, 3020, DRIVER, void *, CUdeviceptr, size_t, \
                CUstream) \
    STREAM_CALL(cuMemcpyDtoDAsync, _v2, _ptsz, 3020, DRIVER, CUdeviceptr, CUdeviceptr, size_t, \
                CUstream) \
    STREAM_CALL(cuMemcpyPeer, , _ptds, 4000, DRIVER, PEER_TYPES) \
    STREAM_CALL(cuMemcpyPeerAsync, , _ptsz, 4000, DRIVER, PEER_TYPES, CUstream) \
    STREAM_CALL(cuMemcpyHtoA, _v2, _ptds, 3020, DRIVER, CUarray, size_t, const void *, size_t) \
    STREAM_CALL(cuMemcpyAtoH, _v2, _ptds, 3020, DRIVER, void *, CUarray, size_t, size_t) \
    STREAM_CALL(cuMemcpyDtoA, _v2, _ptds, 3020, DRIVER, CUarray, size_t, CUdeviceptr, size_t) \
    STREAM_CALL(cuMemcpyAtoD, _v2, _ptds, 3020, DRIVER, CUdeviceptr, CUarray, size_t, size_t) \
    STREAM_CALL(cuMemcpyAtoA, _v2, _ptds, 3020, DRIVER, CUarray, size_t, CUarray, size_t, size_t) \
    STREAM_CALL(cuMemcpyHtoAAsync, _v2, _ptsz, 3020, DRIVER, CUarray, size_t, const void *, \
                size_t, CUstream) \
    STREAM_CALL(cuMemcpyAtoHAsync, _v2, _ptsz, 3020, DRIVER, void *, CUarray, size_t, size_t, \
                CUstream) \
    STREAM_CALL(cuMemcpy2D, _v2, _ptds, 3020, DRIVER, const CUDA_MEMCPY2D *) \
    STREAM_CALL(cuMemcpy2DUnaligned, _v2, _ptds, 3020, DRIVER, const CUDA_MEMCPY2D *) \
    STREAM_CALL(cuMemcpy2DAsync, _v2, _ptsz, 3020, DRIVER, const CUDA_MEMCPY2D *, CUstream) \
    STREAM_CALL(cuMemcpy3D, _v2, _ptds, 3020, DRIVER, const CUDA_MEMCPY3D *) \
    STREAM_CALL(cuMemcpy3DAsync, _v2, _ptsz, 3020, DRIVER, const CUDA_MEMCPY3D *, CUstream) \
    STREAM_CALL(cuMemcpy3DPeer, , _ptds, 4000, DRIVER, const CUDA_MEMCPY3D_PEER *) \
    STREAM_CALL(cuMemcpy3DPeerAsync, , _ptsz, 4000, DRIVER, const CUDA_MEMCPY3D_PEER *, CUstream) \
    \
    STREAM_CALL(cuMemsetD2D8, _v2, _ptds, 3020, DRIVER, FILL_2D_TYPES(unsigned char)) \
    STREAM_CALL(cuMemsetD2D16, _v2, _ptds, 3020, DRIVER, FILL_2D_TYPES(unsigned short)) \
    STREAM_CALL(cuMemsetD2D32, _v2, _ptds, 3020, DRIVER, FILL_2D_TYPES(unsigned)) \
    STREAM_CALL(cuMemsetD2D8Async, , _ptsz, 3020, DRIVER, FILL_2D_TYPES(unsigned char), CUstream) \
    STREAM_CALL(cuMemsetD2D16Async, , _ptsz, 3020, DRIVER, FILL_2D_TYPES(unsigned short), \
                CUstream) \
    STREAM_CALL(cuMemsetD2D32Async, , _ptsz, 3020, DRIVER, FILL_2D_TYPES(unsigned), CUstream) \
    STREAM_CALL(cuMemsetD16, _v2, _ptds, 3020, DRIVER, CUdeviceptr, unsigned short, size_t) \
    STREAM_CALL(cuMemsetD16Async, , _ptsz, 3020, DRIVER, CUdeviceptr, unsigned short, size_t, \
                CUstream) \
    STREAM_CALL(cuMemsetD8, _v2, _ptds, 3020, DRIVER, CUdeviceptr, unsigned char, size_t) \
    STREAM_CALL(cuMemsetD32, _v2, _ptds, 3020, DRIVER, CUdeviceptr, unsigned, size_t) \
    STREAM_CALL(cuMemsetD8Async, , _ptsz, 3020, DRIVER, CUdeviceptr, unsigned char, size_t, \
                CUstream) \
    STREAM_CALL(cuMemsetD32Async, , _ptsz, 3020, DRIVER, CUdeviceptr, unsigned, size_t, CUstream)

/* The calls that the 11.8 build of the driver leaves out. */
#define CALLS_SINCE_CUDA_12(CALL, STREAM_CALL) \
    CALL(cuGetProcAddress, _v2, 12000, NOTHING, const char *, void **, int, cuuint64_t, \
         CUdriverProcAddressQueryResult *) \
    CALL(cuCtxCreate, _v4, 12050, DRIVER, CUcontext *, CUctxCreateParams *, unsigned, CUdevice) \
    CALL(cuCtxGetId, , 12000, DRIVER, CUcontext, unsigned long long *) \
    CALL(cuCtxGetDevice, _v2, 13000, DRIVER, CUdevice *, CUcontext) \
    CALL(cuCtxSynchronize, _v2, 13000, DRIVER, CUcontext) \
    STREAM_CALL(cuStreamGetId, , _ptsz, 12000, DRIVER, CUstream, unsigned long long *) \
    STREAM_CALL(cuStreamGetCtx, _v2, _ptsz, 12050, DRIVER, CUstream, CUcontext *, CUgreenCtx *) \
    STREAM_CALL(cuStreamGetDevice, , _ptsz, 12080, DRIVER, CUstream, CUdevice *) \
    CALL(cuEventElapsedTime, _v2, 12080, DRIVER, float *, CUevent, CUevent) \
    CALL(cuLibraryLoadData, , 12000, DRIVER, CUlibrary *, const void *, CUjit_option *, void **, \
         unsigned, CUlibraryOption *, void **, unsigned) \
    CALL(cuLibraryUnload, , 12000, DRIVER, CUlibrary) \
    CALL(cuLibraryGetKernel, , 12000, DRIVER, CUkernel *, CUlibrary, const char *) \
    CALL(cuLibraryGetModule, , 12000, CONTEXT, CUmodule *, CUlibrary) \
    CALL(cuKernelGetFunction, , 12000, CONTEXT, CUfunction *, CUkernel) \
    CALL(cuKernelGetName, , 12030, DRIVER, const char **, CUkernel) \
    CALL(cuFuncGetName, , 12030, DRIVER, const char **, CUfunction) \
    STREAM_CALL(cuStreamBeginCaptureToGraph, , _ptsz, 12030, DRIVER, CUstream, CUgraph, \
                const CUgraphNode *, const CUgraphEdgeData *, size_t, CUstreamCaptureMode) \
    CALL(cuGraphAddKernelNode, _v2, 12000, DRIVER, ADD_NODE_TYPES, \
         const CUDA_KERNEL_NODE_PARAMS_v2 *) \
    CALL(cuGraphExecKernelNodeSetParams, _v2, 12000, DRIVER, CUgraphExec, CUgraphNode, \
         const CUDA_KERNEL_NODE_PARAMS_v2 *) \
    STREAM_CALL(cuMemcpy3DBatchAsync, , _ptsz, 12080, DRIVER, size_t, CUDA_MEMCPY3D_BATCH_OP *, \
                size_t *, unsigned long long, CUstream) \
    STREAM_CALL(cuMemcpy3DBatchAsync, _v2, _ptsz, 13000, DRIVER, size_t, \
                CUDA_MEMCPY3D_BATCH_OP *, unsigned long long, CUstream) \
    STREAM_CALL(cuMemcpyBatchAsync, , _ptsz, 12080, DRIVER, BATCH_TYPES, size_t *, CUstream) \
    STREAM_CALL(cuMemcpyBatchAsync, _v2, _ptsz, 13000, DRIVER, BATCH_TYPES, CUstream) \
    CALL(cuGraphKernelNodeGetParams, _v2, 12000, DRIVER, CUgraphNode, \
         CUDA_KERNEL_NODE_PARAMS_v2 *) \
    CALL(cuGraphExecUpdate, _v2, 12000, DRIVER, CUgraphExec, CUgraph, \
         CUgraphExecUpdateResultInfo *) \
    STREAM_CALL(cuStreamBeginCaptureToCig, , _ptsz, 13010, DRIVER, CUstream, \
                CUstreamCigCaptureParams *) \
    STREAM_CALL(cuStreamEndCaptureToCig, , _ptsz, 13010, DRIVER, CUstream) \
    STREAM_CALL(cuMemcpyWithAttributesAsync, , _ptsz, 13020, DRIVER, CUdeviceptr, CUdeviceptr, \
                size_t, CUmemcpyAttributes *, CUstream) \
    STREAM_CALL(cuMemcpy3DWithAttributesAsync, , _ptsz, 13020, DRIVER, CUDA_MEMCPY3D_BATCH_OP *, \
                unsigned long long, CUstream) \
    STREAM_CALL(cuStreamBeginRecaptureToGraph, , _ptsz, 13030, DRIVER, CUstream, \
                CUstreamCaptureMode, CUgraph, CUgraphRecaptureCallback, void *) \
    STREAM_CALL(cuFabricCpyBatchAsync, , _ptsz, 13050, DRIVER, size_t, \
                CUDA_FABRIC_COPY_BATCH_OP *, unsigned long long, CUstream)

#define ALL_CALLS(CALL, STREAM_CALL) \
    CALLS_OF_CUDA_11(CALL, STREAM_CALL) CALLS_SINCE_CUDA_12(CALL, STREAM_CALL)

#define DECLARE(name, suffix, since, needs, ...) CUresult sim_##name##suffix(__VA_ARGS__);
#define DECLARE_BOTH(name, suffix, per_thread, ...) DECLARE(name, suffix, __VA_ARGS__)
ALL_CALLS(DECLARE, DECLARE_BOTH)

#define NUMBER(name, suffix, ...) CALL_##name##suffix,
#define NUMBER_BOTH(name, suffix, per_thread, ...) \
    CALL_##name##suffix, CALL_##name##suffix##per_thread,
enum { ALL_CALLS(NUMBER, NUMBER_BOTH) CALL_COUNT };
/* clang-format on */

#endif

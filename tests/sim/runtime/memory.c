/* Allocations, copies and fills. */
#include "runtime.h"

/* Unlike the driver, the runtime allows an allocation of no bytes. */
static cudaError_t allocate_device(const struct driver *driver, void **pointer, size_t bytes,
                                   unsigned managed_flags) {
    if (!pointer) {
        return cudaErrorInvalidValue;
    }
    CUdeviceptr address = 0;
    if (bytes > 0) {
        TRY(managed_flags ? DRIVER(cuMemAllocManaged, &address, bytes, managed_flags)
                          : DRIVER(cuMemAlloc, &address, bytes));
    }
    *pointer = (void *)address;
    return cudaSuccess;
}

static cudaError_t copy(const struct driver *driver, void *to, const void *from, size_t bytes,
                        enum cudaMemcpyKind kind) {
    switch (kind) {
    case cudaMemcpyHostToDevice:
        return DRIVER(cuMemcpyHtoD, (CUdeviceptr)to, from, bytes);
    case cudaMemcpyDeviceToHost:
        return DRIVER(cuMemcpyDtoH, to, (CUdeviceptr)from, bytes);
    case cudaMemcpyDeviceToDevice:
        return DRIVER(cuMemcpyDtoD, (CUdeviceptr)to, (CUdeviceptr)from, bytes);
    case cudaMemcpyHostToHost:
    case cudaMemcpyDefault:
        return DRIVER(cuMemcpy, (CUdeviceptr)to, (CUdeviceptr)from, bytes);
    }
    return cudaErrorInvalidMemcpyDirection;
}

static cudaError_t copy_async(const struct driver *driver, void *to, const void *from, size_t bytes,
                              enum cudaMemcpyKind kind, cudaStream_t stream) {
    switch (kind) {
    case cudaMemcpyHostToDevice:
        return DRIVER(cuMemcpyHtoDAsync, (CUdeviceptr)to, from, bytes, stream);
    case cudaMemcpyDeviceToHost:
        return DRIVER(cuMemcpyDtoHAsync, to, (CUdeviceptr)from, bytes, stream);
    case cudaMemcpyDeviceToDevice:
        return DRIVER(cuMemcpyDtoDAsync, (CUdeviceptr)to, (CUdeviceptr)from, bytes, stream);
    case cudaMemcpyHostToHost:
    case cudaMemcpyDefault:
        return DRIVER(cuMemcpyAsync, (CUdeviceptr)to, (CUdeviceptr)from, bytes, stream);
    }
    return cudaErrorInvalidMemcpyDirection;
}

/* clang-format off */
DEFINE(cudaMalloc, (void **pointer, size_t bytes), allocate_device(driver, pointer, bytes, 0))
DEFINE(cudaMallocManaged, (void **pointer, size_t bytes, unsigned flags),
    (flags ? allocate_device(driver, pointer, bytes, flags) : cudaErrorInvalidValue))
DEFINE(cudaMallocHost, (void **pointer, size_t bytes), DRIVER(cuMemHostAlloc, pointer, bytes, 0))
DEFINE(cudaHostAlloc, (void **pointer, size_t bytes, unsigned flags),
    DRIVER(cuMemHostAlloc, pointer, bytes, flags))
DEFINE(cudaFree, (void *pointer), DRIVER(cuMemFree, (CUdeviceptr)pointer))
DEFINE(cudaFreeHost, (void *pointer), DRIVER(cuMemFreeHost, pointer))
DEFINE(cudaMemGetInfo, (size_t *free_bytes, size_t *total_bytes),
    DRIVER(cuMemGetInfo, free_bytes, total_bytes))

DEFINE_BOTH(cudaMemcpy, _ptds, (void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind),
    copy(driver, to, from, bytes, kind))
DEFINE_BOTH(cudaMemcpyAsync, _ptsz,
    (void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind, cudaStream_t stream),
    copy_async(driver, to, from, bytes, kind, stream))
DEFINE_BOTH(cudaMemset, _ptds, (void *to, int value, size_t bytes),
    DRIVER(cuMemsetD8, (CUdeviceptr)to, (unsigned char)value, bytes))
DEFINE_BOTH(cudaMemsetAsync, _ptsz, (void *to, int value, size_t bytes, cudaStream_t stream),
    DRIVER(cuMemsetD8Async, (CUdeviceptr)to, (unsigned char)value, bytes, stream))
/* clang-format on */

/* Stream-ordered allocation, and the management of virtual memory. */
#include "driver.h"

#include <sys/mman.h>

#define GRANULE ((size_t)2 << 20)

struct physical {
    struct object object;
    size_t bytes;
};

/* Neither call waits for the GPU. A capture would make a node of either, which is not simulated. */
CUresult sim_cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream stream) {
    TRY(stream_resolve_for_work(&stream));
    return stream_is_capturing(stream) ? CUDA_ERROR_NOT_SUPPORTED
                                       : sim_cuMemAlloc_v2(address, bytes);
}

CUresult sim_cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
    TRY(stream_resolve_for_work(&stream));
    REQUIRE(memory_place(address, 1) == PLACE_DEVICE);
    if (stream_is_capturing(stream)) {
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    memory_drop(address);
    return CUDA_SUCCESS;
}

CUresult sim_cuMemAddressReserve(CUdeviceptr *address, size_t bytes, size_t alignment,
                                 CUdeviceptr wanted, unsigned long long flags) {
    (void)wanted;
    REQUIRE(address && bytes > 0 && (alignment & (alignment - 1)) == 0 && flags == 0);
    void *start = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    *address = (CUdeviceptr)start;
    return start == MAP_FAILED ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

CUresult sim_cuMemAddressFree(CUdeviceptr address, size_t bytes) {
    REQUIRE(memory_place(address, 1) == PLACE_PAGEABLE && munmap((void *)address, bytes) == 0);
    return CUDA_SUCCESS;
}

CUresult sim_cuMemCreate(CUmemGenericAllocationHandle *handle, size_t bytes,
                         const CUmemAllocationProp *properties, unsigned long long flags) {
    REQUIRE(handle && properties && bytes > 0 && bytes % GRANULE == 0 && flags == 0);
    struct physical *physical = object_new(KIND_PHYSICAL, sizeof *physical, NULL, NULL);
    physical->bytes = bytes;
    *handle = (uintptr_t)physical;
    return CUDA_SUCCESS;
}

CUresult sim_cuMemRelease(CUmemGenericAllocationHandle handle) {
    TRY(object_check((void *)handle, KIND_PHYSICAL));
    object_destroy((void *)handle);
    return CUDA_SUCCESS;
}

CUresult sim_cuMemMap(CUdeviceptr address, size_t bytes, size_t offset,
                      CUmemGenericAllocationHandle handle, unsigned long long flags) {
    TRY(object_check((void *)handle, KIND_PHYSICAL));
    REQUIRE(offset == 0 && flags == 0 && bytes <= ((struct physical *)handle)->bytes);
    REQUIRE(memory_place(address, bytes) == PLACE_PAGEABLE);
    memory_adopt(address, bytes);
    return CUDA_SUCCESS;
}

CUresult sim_cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc *access,
                            size_t count) {
    REQUIRE(access && count > 0 && memory_place(address, 1) == PLACE_DEVICE);
    REQUIRE(mprotect((void *)address, bytes, PROT_READ | PROT_WRITE) == 0);
    return CUDA_SUCCESS;
}

CUresult sim_cuMemUnmap(CUdeviceptr address, size_t bytes) {
    REQUIRE(memory_place(address, bytes) == PLACE_DEVICE);
    memory_drop(address);
    return CUDA_SUCCESS;
}

/* Allocations. Device memory is host memory that takes no room until it is touched. */
#include "driver.h"

#include <search.h>
#include <sys/mman.h>

struct memory {
    struct object object;
    CUdeviceptr start;
    size_t bytes;
    enum place place;
};

static void *by_address;
static size_t used_bytes[MAX_DEVICES];

/* Ranges that overlap count as equal, so that any address within one finds it. */
static int compare_ranges(const void *left, const void *right) {
    const struct memory *a = left, *b = right;
    return a->start + a->bytes <= b->start ? -1 : b->start + b->bytes <= a->start;
}

static struct memory *memory_at(CUdeviceptr address) {
    struct memory key = {.start = address, .bytes = 1};
    struct memory **found = tfind(&key, &by_address, compare_ranges);
    return found ? *found : NULL;
}

enum place memory_place(CUdeviceptr address, size_t bytes) {
    const struct memory *memory = memory_at(address);
    if (!memory) {
        return PLACE_PAGEABLE;
    }
    return bytes > memory->start + memory->bytes - address ? PLACE_OVERRUN : memory->place;
}

static void clean_memory(void *handle) {
    struct memory *memory = handle;
    tdelete(memory, &by_address, compare_ranges);
    munmap((void *)memory->start, memory->bytes);
    if (memory->place == PLACE_DEVICE) {
        used_bytes[memory->object.context->device] -= memory->bytes;
    }
}

static CUresult memory_new(CUdeviceptr *address, size_t bytes, enum place place) {
    REQUIRE(address && bytes > 0);
    CUcontext context = context_current();
    if (place == PLACE_DEVICE && bytes > DEVICE_BYTES - used_bytes[context->device]) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    struct memory *memory = object_new(KIND_MEMORY, sizeof *memory, context, clean_memory);
    memory->start = *address = (CUdeviceptr)start;
    memory->bytes = bytes;
    memory->place = place;
    must_have(tsearch(memory, &by_address, compare_ranges));
    if (place == PLACE_DEVICE) {
        used_bytes[context->device] += bytes;
    }
    return CUDA_SUCCESS;
}

/* Waits for the context's work, which may be using the memory. */
static CUresult memory_free(CUdeviceptr address, enum place place) {
    if (address == 0) {
        return CUDA_SUCCESS;
    }
    struct memory *memory = memory_at(address);
    if (!memory || memory->start != address || memory->place != place) {
        return refuse(CUDA_ERROR_INVALID_VALUE, "not an allocation");
    }
    struct reference reference = reference_to(memory);
    TRY(await(memory->object.context, memory->object.context->tail_ns, NULL));
    REQUIRE(referent(reference));
    object_destroy(memory);
    return CUDA_SUCCESS;
}

CUresult sim_cuMemAlloc_v2(CUdeviceptr *address, size_t bytes) {
    return memory_new(address, bytes, PLACE_DEVICE);
}

CUresult sim_cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned flags) {
    REQUIRE(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST);
    return memory_new(address, bytes, PLACE_DEVICE);
}

CUresult sim_cuMemHostAlloc(void **pointer, size_t bytes, unsigned flags) {
    unsigned known =
        CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED;
    REQUIRE(pointer && (flags & ~known) == 0);
    CUdeviceptr address;
    TRY(memory_new(&address, bytes, PLACE_PINNED));
    *pointer = (void *)address;
    return CUDA_SUCCESS;
}

CUresult sim_cuMemAllocHost_v2(void **pointer, size_t bytes) {
    return sim_cuMemHostAlloc(pointer, bytes, 0);
}

CUresult sim_cuMemFree_v2(CUdeviceptr address) {
    return memory_free(address, PLACE_DEVICE);
}

CUresult sim_cuMemFreeHost(void *pointer) {
    return memory_free((CUdeviceptr)pointer, PLACE_PINNED);
}

CUresult sim_cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes) {
    REQUIRE(free_bytes && total_bytes);
    *free_bytes = DEVICE_BYTES - used_bytes[context_current()->device];
    *total_bytes = DEVICE_BYTES;
    return CUDA_SUCCESS;
}

/* Allocations. Device memory is host memory that takes no room until it is touched. */
#include "driver.h"

#include <search.h>
#include <sys/mman.h>

#define PITCH_STEP 512

struct memory {
    struct object object;
    CUdeviceptr start;
    size_t bytes;
    enum place place;
    bool managed, registered;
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

CUdevice memory_device(CUdeviceptr address) {
    return memory_at(address)->object.context->device;
}

void memory_drop(CUdeviceptr address) {
    struct memory *memory = memory_at(address);
    if (memory) {
        object_destroy(memory);
    }
}

static void clean_memory(void *handle) {
    struct memory *memory = handle;
    tdelete(memory, &by_address, compare_ranges);
    if (!memory->registered) {
        munmap((void *)memory->start, memory->bytes);
    }
    if (memory->place == PLACE_DEVICE) {
        used_bytes[memory->object.context->device] -= memory->bytes;
    }
}

static struct memory *memory_add(CUdeviceptr start, size_t bytes, enum place place) {
    struct memory *memory =
        object_new(KIND_MEMORY, sizeof *memory, context_current(), clean_memory);
    memory->start = start;
    memory->bytes = bytes;
    memory->place = place;
    must_have(tsearch(memory, &by_address, compare_ranges));
    return memory;
}

void memory_adopt(CUdeviceptr address, size_t bytes) {
    memory_add(address, bytes, PLACE_DEVICE)->registered = true;
    used_bytes[context_current()->device] += bytes;
}

static CUresult pay_for_pinning(void) {
    pay(settings.pin_ns);
    return context_check(context_current());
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
    *address = memory_add((CUdeviceptr)start, bytes, place)->start;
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
    if (!memory || memory->start != address || memory->place != place || memory->registered) {
        return refuse(CUDA_ERROR_INVALID_VALUE, "not an allocation");
    }
    struct reference reference = reference_to(memory);
    TRY(await(memory->object.context, memory->object.context->tail_ns, &ledger.free_wait_ns));
    REQUIRE(referent(reference));
    object_destroy(memory);
    return CUDA_SUCCESS;
}

CUresult sim_cuMemAlloc_v2(CUdeviceptr *address, size_t bytes) {
    return memory_new(address, bytes, PLACE_DEVICE);
}

CUresult sim_cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned flags) {
    REQUIRE(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST);
    TRY(memory_new(address, bytes, PLACE_DEVICE));
    memory_at(*address)->managed = true;
    return CUDA_SUCCESS;
}

CUresult sim_cuMemAllocPitch_v2(CUdeviceptr *address, size_t *pitch, size_t row_bytes, size_t rows,
                                unsigned element_bytes) {
    REQUIRE(pitch && (element_bytes == 4 || element_bytes == 8 || element_bytes == 16));
    *pitch = (row_bytes + PITCH_STEP - 1) / PITCH_STEP * PITCH_STEP;
    return memory_new(address, *pitch * rows, PLACE_DEVICE);
}

CUresult sim_cuMemHostAlloc(void **pointer, size_t bytes, unsigned flags) {
    unsigned known =
        CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED;
    REQUIRE(pointer && (flags & ~known) == 0);
    TRY(pay_for_pinning());
    CUdeviceptr address;
    TRY(memory_new(&address, bytes, PLACE_PINNED));
    *pointer = (void *)address;
    return CUDA_SUCCESS;
}

CUresult sim_cuMemAllocHost_v2(void **pointer, size_t bytes) {
    return sim_cuMemHostAlloc(pointer, bytes, 0);
}

CUresult sim_cuMemHostRegister_v2(void *pointer, size_t bytes, unsigned flags) {
    REQUIRE(pointer && bytes > 0 && flags < 2 * CU_MEMHOSTREGISTER_READ_ONLY);
    TRY(pay_for_pinning());
    struct memory range = {.start = (CUdeviceptr)pointer, .bytes = bytes};
    if (tfind(&range, &by_address, compare_ranges)) {
        return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    }
    memory_add(range.start, bytes, PLACE_PINNED)->registered = true;
    return CUDA_SUCCESS;
}

CUresult sim_cuMemHostUnregister(void *pointer) {
    struct memory *memory = memory_at((CUdeviceptr)pointer);
    if (!memory || !memory->registered || memory->start != (CUdeviceptr)pointer) {
        return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
    }
    object_destroy(memory);
    return CUDA_SUCCESS;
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

/* Pageable memory, given as NULL, has the default value of each attribute. */
static CUresult attribute_of(void *value, CUpointer_attribute attribute,
                             const struct memory *memory, CUdeviceptr address) {
    REQUIRE(value);
    bool on_host = memory && memory->place == PLACE_PINNED;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        *(CUcontext *)value = memory ? memory->object.context : NULL;
        return CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *(unsigned *)value = on_host ? CU_MEMORYTYPE_HOST : memory ? CU_MEMORYTYPE_DEVICE : 0;
        return CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        *(CUdeviceptr *)value = memory ? address : 0;
        return CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        *(void **)value = on_host || (memory && memory->managed) ? (void *)address : NULL;
        return CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        *(unsigned *)value = memory && memory->managed;
        return CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        *(int *)value = memory ? memory->object.context->device : CU_DEVICE_INVALID;
        return CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        *(CUdeviceptr *)value = memory ? memory->start : 0;
        return CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        *(size_t *)value = memory ? memory->bytes : 0;
        return CUDA_SUCCESS;
    default:
        return CUDA_ERROR_NOT_SUPPORTED;
    }
}

/* Asking is how a caller finds out that memory is pageable, so the error is no misuse. */
CUresult sim_cuPointerGetAttribute(void *value, CUpointer_attribute attribute,
                                   CUdeviceptr address) {
    const struct memory *memory = memory_at(address);
    REQUIRE(memory);
    return attribute_of(value, attribute, memory, address);
}

CUresult sim_cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                    CUdeviceptr address) {
    REQUIRE(attributes && values);
    for (unsigned i = 0; i < count; i++) {
        TRY(attribute_of(values[i], attributes[i], memory_at(address), address));
    }
    return CUDA_SUCCESS;
}

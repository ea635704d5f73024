#include "device/memory.h"

#include <stddef.h>

/* CUDA_MEMCPY3D_BATCH_OP, which headers before CUDA 12.8 lack. */
#define OPERAND_IS_POINTER 1
struct batch_operand {
    int type;
    union {
        CUdeviceptr address;
        CUarray array;
    };
    uint64_t rest[3];
};
struct batch_operation {
    struct batch_operand from;
    struct batch_operand to;
    size_t width, height, depth;
    int access_order;
    unsigned flags;
};
#if CUDA_VERSION >= 12080
_Static_assert(sizeof(struct batch_operand) == sizeof(CUmemcpy3DOperand) &&
                   sizeof(struct batch_operation) == sizeof(CUDA_MEMCPY3D_BATCH_OP),
               "the layout of cuda.h");
#endif

/* The plural call succeeds for memory that the driver doesn't know, and so logs no error. */
enum memory_kind memory_kind_of(struct copy_end end) {
    if (end.place == PLACE_DEVICE) {
        return MEMORY_DEVICE;
    }
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned type = 0;
    void *answer = &type;
    CUresult result = LOAD(driver.pointer_attributes)
                          ? DRIVER(pointer_attributes, 1, &attribute, &answer, end.address)
                          : DRIVER(pointer_attribute, &type, attribute, end.address);
    if (result != CUDA_SUCCESS) {
        bool is_host = end.place == PLACE_HOST || result == CUDA_ERROR_INVALID_VALUE;
        return is_host ? MEMORY_PAGEABLE : MEMORY_DEVICE;
    }
    if (type == 0) {
        return MEMORY_PAGEABLE;
    }
    return type == CU_MEMORYTYPE_HOST || end.place == PLACE_HOST ? MEMORY_PINNED : MEMORY_DEVICE;
}

static struct copy_end end_of(CUmemorytype type, const void *host, CUdeviceptr address) {
    if (type == CU_MEMORYTYPE_HOST) {
        return (struct copy_end){PLACE_HOST, (uintptr_t)host};
    }
    return (struct copy_end){type == CU_MEMORYTYPE_UNIFIED ? PLACE_EITHER : PLACE_DEVICE, address};
}

#define TRANSFER_OF(copy, depth)                                                                   \
    ((copy) ? (struct transfer){end_of((copy)->dstMemoryType, (copy)->dstHost, (copy)->dstDevice), \
                                end_of((copy)->srcMemoryType, (copy)->srcHost, (copy)->srcDevice), \
                                (copy)->WidthInBytes * (copy)->Height * (depth)}                   \
            : (struct transfer){.bytes = 0})

struct transfer transfer_of_2d(const CUDA_MEMCPY2D *copy) {
    return TRANSFER_OF(copy, 1);
}

struct transfer transfer_of_3d(const CUDA_MEMCPY3D *copy) {
    return TRANSFER_OF(copy, copy->Depth);
}

struct transfer transfer_of_3d_peer(const CUDA_MEMCPY3D_PEER *copy) {
    return TRANSFER_OF(copy, copy->Depth);
}

/* An extent counts an array's elements. Formats beyond the plain ones are taken as a byte each. */
static uint64_t element_bytes(const struct batch_operand *operand) {
    CUDA_ARRAY3D_DESCRIPTOR array;
    if (operand->type == OPERAND_IS_POINTER ||
        DRIVER(array_descriptor, &array, operand->array) != CUDA_SUCCESS) {
        return 1;
    }
    switch (array.Format) {
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return UINT64_C(4) * array.NumChannels;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
        return UINT64_C(2) * array.NumChannels;
    default:
        return array.NumChannels;
    }
}

static struct copy_end end_of_operand(const struct batch_operand *operand) {
    return (struct copy_end){operand->type == OPERAND_IS_POINTER ? PLACE_EITHER : PLACE_DEVICE,
                             operand->address};
}

struct transfer transfer_of_3d_batch(const void *operations, size_t index) {
    const struct batch_operation *copy = (const struct batch_operation *)operations + index;
    uint64_t element = element_bytes(copy->to.type == OPERAND_IS_POINTER ? &copy->from : &copy->to);
    return (struct transfer){end_of_operand(&copy->to), end_of_operand(&copy->from),
                             element * copy->width * copy->height * copy->depth};
}

/* CUDA_FABRIC_COPY_BATCH_OP, which headers before CUDA 13.5 lack. */
struct fabric_operation {
    uint64_t operands[6];
    size_t bytes;
    unsigned flags;
};
#if CUDA_VERSION >= 13050
_Static_assert(sizeof(struct fabric_operation) == sizeof(CUDA_FABRIC_COPY_BATCH_OP) &&
                   offsetof(struct fabric_operation, bytes) ==
                       offsetof(CUDA_FABRIC_COPY_BATCH_OP, size),
               "the layout of cuda.h");
#endif

uint64_t fabric_batch_bytes(const void *operations, size_t count) {
    uint64_t bytes = 0;
    for (size_t i = 0; operations && i < count; i++) {
        bytes += ((const struct fabric_operation *)operations)[i].bytes;
    }
    return bytes;
}

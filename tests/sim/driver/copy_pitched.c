/* The 2D and 3D copies. */
#include "driver.h"

/* One half of a CUDA_MEMCPY2D, CUDA_MEMCPY3D or CUDA_MEMCPY3D_PEER. */
struct operand {
    CUmemorytype type;
    const void *host;
    CUdeviceptr device;
    CUarray array;
    size_t x_bytes, y, pitch, z, height;
};

/* clang-format off */
#define FLAT_FIELDS(copy, half) \
    .type = (copy)->half##MemoryType, .host = (copy)->half##Host, .device = (copy)->half##Device, \
    .array = (copy)->half##Array, .x_bytes = (copy)->half##XInBytes, .y = (copy)->half##Y, \
    .pitch = (copy)->half##Pitch
#define OPERAND_2D(copy, half) (&(struct operand){FLAT_FIELDS(copy, half)})
#define OPERAND_3D(copy, half) (&(struct operand){FLAT_FIELDS(copy, half), \
    .z = (copy)->half##Z, .height = (copy)->half##Height})
/* clang-format on */

static CUresult side_of(struct side *side, const struct operand *from) {
    if (from->type == CU_MEMORYTYPE_ARRAY) {
        return array_side(side, from->array, from->x_bytes, from->y, from->z);
    }
    REQUIRE(from->type >= CU_MEMORYTYPE_HOST && from->type <= CU_MEMORYTYPE_UNIFIED);
    *side = (struct side){.address = from->type == CU_MEMORYTYPE_HOST ? (CUdeviceptr)from->host
                                                                      : from->device,
                          .pitch = from->pitch,
                          .layer_pitch = from->pitch * from->height,
                          .on_device = from->type == CU_MEMORYTYPE_DEVICE};
    side->address += from->x_bytes + from->y * side->pitch + from->z * side->layer_pitch;
    return CUDA_SUCCESS;
}

static CUresult box(struct transfer *transfer, const struct operand *to, const struct operand *from,
                    size_t row_bytes, size_t rows, size_t layers) {
    *transfer = (struct transfer){.row_bytes = row_bytes, .rows = rows, .layers = layers};
    TRY(side_of(&transfer->to, to));
    return side_of(&transfer->from, from);
}

static CUresult transfer_of_2d(struct transfer *transfer, const CUDA_MEMCPY2D *copy) {
    REQUIRE(copy);
    return box(transfer, OPERAND_2D(copy, dst), OPERAND_2D(copy, src), copy->WidthInBytes,
               copy->Height, 1);
}

CUresult transfer_of_3d(struct transfer *transfer, const CUDA_MEMCPY3D *copy) {
    REQUIRE(copy);
    return box(transfer, OPERAND_3D(copy, dst), OPERAND_3D(copy, src), copy->WidthInBytes,
               copy->Height, copy->Depth);
}

static CUresult transfer_of_peers(struct transfer *transfer, const CUDA_MEMCPY3D_PEER *copy) {
    REQUIRE(copy);
    return box(transfer, OPERAND_3D(copy, dst), OPERAND_3D(copy, src), copy->WidthInBytes,
               copy->Height, copy->Depth);
}

/* clang-format off */
#define DEFINE_COPIES(name, async_name, type, describe) \
    CUresult sim_##name(const type *copy) { \
        struct transfer transfer; \
        TRY(describe(&transfer, copy)); \
        return transfer_now(transfer); \
    } \
    CUresult sim_##async_name(const type *copy, CUstream stream) { \
        struct transfer transfer; \
        TRY(describe(&transfer, copy)); \
        return transfer_async(transfer, stream); \
    }
DEFINE_COPIES(cuMemcpy2D_v2, cuMemcpy2DAsync_v2, CUDA_MEMCPY2D, transfer_of_2d)
DEFINE_COPIES(cuMemcpy3D_v2, cuMemcpy3DAsync_v2, CUDA_MEMCPY3D, transfer_of_3d)
DEFINE_COPIES(cuMemcpy3DPeer, cuMemcpy3DPeerAsync, CUDA_MEMCPY3D_PEER, transfer_of_peers)
/* clang-format on */

CUresult sim_cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D *copy) {
    return sim_cuMemcpy2D_v2(copy);
}

/* A batch counts in elements: those of its array, or else bytes. */
static CUresult note_element(size_t *element_bytes, const CUmemcpy3DOperand *operand) {
    if (operand->type == CU_MEMCPY_OPERAND_TYPE_ARRAY) {
        TRY(object_check(operand->op.array.array, KIND_ARRAY));
        *element_bytes = operand->op.array.array->element_bytes;
        return CUDA_SUCCESS;
    }
    REQUIRE(operand->type == CU_MEMCPY_OPERAND_TYPE_POINTER);
    return CUDA_SUCCESS;
}

static struct operand batch_operand(const CUmemcpy3DOperand *operand, CUextent3D extent,
                                    size_t element_bytes) {
    if (operand->type == CU_MEMCPY_OPERAND_TYPE_ARRAY) {
        CUoffset3D offset = operand->op.array.offset;
        return (struct operand){.type = CU_MEMORYTYPE_ARRAY,
                                .array = operand->op.array.array,
                                .x_bytes = offset.x * element_bytes,
                                .y = offset.y,
                                .z = offset.z};
    }
    size_t row = operand->op.ptr.rowLength, height = operand->op.ptr.layerHeight;
    return (struct operand){.type = CU_MEMORYTYPE_UNIFIED,
                            .device = operand->op.ptr.ptr,
                            .pitch = (row ? row : extent.width) * element_bytes,
                            .height = height ? height : extent.height};
}

static CUresult run_batch_item(const CUDA_MEMCPY3D_BATCH_OP *item, CUstream stream) {
    size_t element_bytes = 1;
    TRY(note_element(&element_bytes, &item->src));
    TRY(note_element(&element_bytes, &item->dst));
    CUextent3D extent = item->extent;
    REQUIRE(extent.width > 0 && extent.height > 0 && extent.depth > 0);
    struct operand to = batch_operand(&item->dst, extent, element_bytes);
    struct operand from = batch_operand(&item->src, extent, element_bytes);
    struct transfer transfer;
    TRY(box(&transfer, &to, &from, extent.width * element_bytes, extent.height, extent.depth));
    return transfer_async(transfer, stream);
}

CUresult sim_cuMemcpy3DBatchAsync(size_t count, CUDA_MEMCPY3D_BATCH_OP *items, size_t *failed,
                                  unsigned long long flags, CUstream stream) {
    size_t ignored;
    failed = failed ? failed : &ignored;
    *failed = SIZE_MAX;
    REQUIRE(items && count > 0 && flags == 0 && stream_takes_batches(stream));
    for (size_t i = 0; i < count; i++) {
        CUresult result = run_batch_item(&items[i], stream);
        if (result != CUDA_SUCCESS) {
            *failed = i;
            return result;
        }
    }
    return CUDA_SUCCESS;
}

CUresult sim_cuMemcpy3DBatchAsync_v2(size_t count, CUDA_MEMCPY3D_BATCH_OP *items,
                                     unsigned long long flags, CUstream stream) {
    return sim_cuMemcpy3DBatchAsync(count, items, NULL, flags, stream);
}

CUresult sim_cuMemcpy3DWithAttributesAsync(CUDA_MEMCPY3D_BATCH_OP *item, unsigned long long flags,
                                           CUstream stream) {
    return sim_cuMemcpy3DBatchAsync_v2(1, item, flags, stream);
}

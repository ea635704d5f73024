/* The copies of one run of bytes, and the fills. */
#include "driver.h"

static struct side anywhere(CUdeviceptr address) {
    return (struct side){.address = address};
}

static struct side host(const void *pointer) {
    return anywhere((CUdeviceptr)pointer);
}

static struct side device(CUdeviceptr address) {
    return (struct side){.address = address, .on_device = true};
}

static struct transfer run(struct side to, struct side from, size_t bytes) {
    return (struct transfer){.to = to, .from = from, .row_bytes = bytes, .rows = 1, .layers = 1};
}

/* The form from before CUDA 3.2, with 32-bit addresses. It is here to be looked up; cuda.h gives
 * this error for calling it in a newer context. */
CUresult sim_cuMemcpyHtoD(CUdeviceptr_v1 to, const void *from, unsigned bytes) {
    (void)to, (void)from, (void)bytes;
    return refuse(CUDA_ERROR_INVALID_CONTEXT, "call older than its context");
}

CUresult sim_cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
    return transfer_now(run(anywhere(to), anywhere(from), bytes));
}

CUresult sim_cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return transfer_async(run(anywhere(to), anywhere(from), bytes), stream);
}

CUresult sim_cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t bytes) {
    return transfer_now(run(device(to), host(from), bytes));
}

CUresult sim_cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    return transfer_async(run(device(to), host(from), bytes), stream);
}

CUresult sim_cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t bytes) {
    return transfer_now(run(host(to), device(from), bytes));
}

CUresult sim_cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return transfer_async(run(host(to), device(from), bytes), stream);
}

CUresult sim_cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
    return transfer_now(run(device(to), device(from), bytes));
}

CUresult sim_cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return transfer_async(run(device(to), device(from), bytes), stream);
}

CUresult sim_cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                          CUcontext from_context, size_t bytes) {
    TRY(object_check(to_context, KIND_CONTEXT));
    TRY(object_check(from_context, KIND_CONTEXT));
    return transfer_now(run(device(to), device(from), bytes));
}

CUresult sim_cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                               CUcontext from_context, size_t bytes, CUstream stream) {
    TRY(object_check(to_context, KIND_CONTEXT));
    TRY(object_check(from_context, KIND_CONTEXT));
    return transfer_async(run(device(to), device(from), bytes), stream);
}

CUresult sim_cuMemcpyHtoA_v2(CUarray array, size_t offset, const void *from, size_t bytes) {
    struct side to;
    TRY(array_side(&to, array, offset, 0, 0));
    return transfer_now(run(to, host(from), bytes));
}

CUresult sim_cuMemcpyHtoAAsync_v2(CUarray array, size_t offset, const void *from, size_t bytes,
                                  CUstream stream) {
    struct side to;
    TRY(array_side(&to, array, offset, 0, 0));
    return transfer_async(run(to, host(from), bytes), stream);
}

CUresult sim_cuMemcpyAtoH_v2(void *to, CUarray array, size_t offset, size_t bytes) {
    struct side from;
    TRY(array_side(&from, array, offset, 0, 0));
    return transfer_now(run(host(to), from, bytes));
}

CUresult sim_cuMemcpyAtoHAsync_v2(void *to, CUarray array, size_t offset, size_t bytes,
                                  CUstream stream) {
    struct side from;
    TRY(array_side(&from, array, offset, 0, 0));
    return transfer_async(run(host(to), from, bytes), stream);
}

CUresult sim_cuMemcpyDtoA_v2(CUarray array, size_t offset, CUdeviceptr from, size_t bytes) {
    struct side to;
    TRY(array_side(&to, array, offset, 0, 0));
    return transfer_now(run(to, device(from), bytes));
}

CUresult sim_cuMemcpyAtoD_v2(CUdeviceptr to, CUarray array, size_t offset, size_t bytes) {
    struct side from;
    TRY(array_side(&from, array, offset, 0, 0));
    return transfer_now(run(device(to), from, bytes));
}

CUresult sim_cuMemcpyAtoA_v2(CUarray to_array, size_t to_offset, CUarray from_array,
                             size_t from_offset, size_t bytes) {
    struct side to;
    TRY(array_side(&to, to_array, to_offset, 0, 0));
    struct side from;
    TRY(array_side(&from, from_array, from_offset, 0, 0));
    return transfer_now(run(to, from, bytes));
}

bool stream_takes_batches(CUstream stream) {
    return stream != CU_STREAM_LEGACY && (stream || calls[thread.call].per_thread);
}

CUresult sim_cuMemcpyBatchAsync(CUdeviceptr *to, CUdeviceptr *from, size_t *bytes, size_t count,
                                CUmemcpyAttributes *attributes, size_t *attribute_starts,
                                size_t attribute_count, size_t *failed, CUstream stream) {
    size_t ignored;
    failed = failed ? failed : &ignored;
    *failed = SIZE_MAX;
    REQUIRE(to && from && bytes && attributes && attribute_starts);
    REQUIRE(attribute_count > 0 && attribute_count <= count);
    REQUIRE(stream_takes_batches(stream));
    for (size_t i = 0; i < count; i++) {
        CUresult result = transfer_async(run(anywhere(to[i]), anywhere(from[i]), bytes[i]), stream);
        if (result != CUDA_SUCCESS) {
            *failed = i;
            return result;
        }
    }
    return CUDA_SUCCESS;
}

CUresult sim_cuMemcpyBatchAsync_v2(CUdeviceptr *to, CUdeviceptr *from, size_t *bytes, size_t count,
                                   CUmemcpyAttributes *attributes, size_t *attribute_starts,
                                   size_t attribute_count, CUstream stream) {
    return sim_cuMemcpyBatchAsync(to, from, bytes, count, attributes, attribute_starts,
                                  attribute_count, NULL, stream);
}

CUresult sim_cuMemcpyWithAttributesAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes,
                                         CUmemcpyAttributes *attributes, CUstream stream) {
    return sim_cuMemcpyBatchAsync_v2(&to, &from, &bytes, 1, attributes, &(size_t){0}, 1, stream);
}

/* Logical endpoints are not simulated. */
CUresult sim_cuFabricCpyBatchAsync(size_t count, CUDA_FABRIC_COPY_BATCH_OP *items,
                                   unsigned long long flags, CUstream stream) {
    REQUIRE(items && flags == 0 && stream_takes_batches(stream));
    for (const CUDA_FABRIC_COPY_BATCH_OP *item = items; item < items + count; item++) {
        REQUIRE(item->src.type == CU_FABRIC_COPY_OPERAND_TYPE_POINTER &&
                item->dst.type == item->src.type);
        TRY(transfer_async(
            run(anywhere(item->dst.op.ptr.ptr), anywhere(item->src.op.ptr.ptr), item->size),
            stream));
    }
    return CUDA_SUCCESS;
}

static struct transfer fill(CUdeviceptr to, size_t pitch, uint32_t pattern, size_t pattern_bytes,
                            size_t width, size_t rows) {
    return (struct transfer){.to = {.address = to, .pitch = pitch, .on_device = true},
                             .row_bytes = width * pattern_bytes,
                             .rows = rows,
                             .layers = 1,
                             .pattern = pattern,
                             .pattern_bytes = pattern_bytes};
}

/* clang-format off */
#define DEFINE_FILLS(bits, type) \
    CUresult sim_cuMemsetD##bits##_v2(CUdeviceptr to, type value, size_t count) { \
        return transfer_now(fill(to, 0, value, sizeof value, count, 1)); \
    } \
    CUresult sim_cuMemsetD##bits##Async(CUdeviceptr to, type value, size_t count, \
                                        CUstream stream) { \
        return transfer_async(fill(to, 0, value, sizeof value, count, 1), stream); \
    } \
    CUresult sim_cuMemsetD2D##bits##_v2(CUdeviceptr to, size_t pitch, type value, size_t width, \
                                        size_t rows) { \
        return transfer_now(fill(to, pitch, value, sizeof value, width, rows)); \
    } \
    CUresult sim_cuMemsetD2D##bits##Async(CUdeviceptr to, size_t pitch, type value, size_t width, \
                                          size_t rows, CUstream stream) { \
        return transfer_async(fill(to, pitch, value, sizeof value, width, rows), stream); \
    }
DEFINE_FILLS(8, unsigned char)
DEFINE_FILLS(16, unsigned short)
DEFINE_FILLS(32, unsigned)
/* clang-format on */

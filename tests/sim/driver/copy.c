/* Copies and fills. The bytes move during the call; the stream is then busy for as long as the move
 * would have taken. */
#include "driver.h"

#define SHORTEST_TRANSFER_NS 1000

static bool is_usable(CUdeviceptr address, size_t bytes, bool on_device) {
    enum place place = memory_place(address, bytes);
    return address != 0 && place != PLACE_OVERRUN && !(on_device && place == PLACE_PAGEABLE);
}

static CUresult transfer_check(const struct transfer *transfer) {
    if (transfer->bytes == 0) {
        return CUDA_SUCCESS;
    }
    REQUIRE(is_usable(transfer->to, transfer->bytes, transfer->to_device));
    if (transfer->pattern_bytes > 0) {
        REQUIRE(transfer->to % transfer->pattern_bytes == 0);
    } else {
        REQUIRE(is_usable(transfer->from, transfer->bytes, transfer->from_device));
    }
    return CUDA_SUCCESS;
}

CUresult transfer_work(struct work *work, struct transfer transfer) {
    TRY(transfer_check(&transfer));
    transfer.to_device |= memory_place(transfer.to, 1) != PLACE_PAGEABLE;
    transfer.from_device |= memory_place(transfer.from, 1) != PLACE_PAGEABLE;
    *work = (struct work){
        .type = transfer.pattern_bytes ? CU_GRAPH_NODE_TYPE_MEMSET : CU_GRAPH_NODE_TYPE_MEMCPY,
        .gpu_ns = later(transfer.bytes * 1000 / settings.copy_bytes_per_us, SHORTEST_TRANSFER_NS),
        .transfer = transfer,
    };
    return CUDA_SUCCESS;
}

CUresult transfer_move(const struct transfer *transfer) {
    if (transfer->bytes == 0) {
        return CUDA_SUCCESS;
    }
    TRY(transfer_check(transfer));
    if (transfer->pattern_bytes == 0) {
        memmove((void *)transfer->to, (const void *)transfer->from, transfer->bytes);
    } else if (transfer->pattern_bytes == 1) {
        memset((void *)transfer->to, (int)transfer->pattern, transfer->bytes);
    } else {
        for (size_t i = 0; i < transfer->bytes / sizeof(uint32_t); i++) {
            ((uint32_t *)transfer->to)[i] = transfer->pattern;
        }
    }
    return CUDA_SUCCESS;
}

/* After "API synchronization behavior" in the driver API's manual. */
static bool blocks(const struct transfer *transfer, bool asynchronous) {
    if (transfer->pattern_bytes > 0) {
        return false;
    }
    enum place to = memory_place(transfer->to, 1);
    enum place from = memory_place(transfer->from, 1);
    if (to != PLACE_DEVICE && from != PLACE_DEVICE) {
        return true;
    }
    return asynchronous ? to == PLACE_PAGEABLE : to != from;
}

static CUresult submit(struct transfer transfer, CUstream stream, bool asynchronous) {
    TRY(stream_resolve_for_work(&stream));
    struct work work;
    TRY(transfer_work(&work, transfer));
    if (!asynchronous) {
        TRY(capture_check_stream_use(stream));
    } else if (stream_is_capturing(stream)) {
        return capture_work(stream, &work);
    }
    if (transfer.bytes == 0) {
        return CUDA_SUCCESS;
    }
    TRY(transfer_move(&transfer));
    ledger.copies++;
    ledger.copy_gpu_ns += stream_run(stream, gpusim_now(), work.gpu_ns, false);
    if (blocks(&transfer, asynchronous)) {
        return await(stream->object.context, stream->tail_ns, &ledger.copy_wait_ns);
    }
    return CUDA_SUCCESS;
}

static struct transfer any_to_any(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
    return (struct transfer){.to = to, .from = from, .bytes = bytes};
}

static struct transfer host_to_device(CUdeviceptr to, const void *from, size_t bytes) {
    return (struct transfer){
        .to = to, .from = (CUdeviceptr)from, .bytes = bytes, .to_device = true};
}

static struct transfer device_to_host(void *to, CUdeviceptr from, size_t bytes) {
    return (struct transfer){
        .to = (CUdeviceptr)to, .from = from, .bytes = bytes, .from_device = true};
}

static struct transfer device_to_device(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
    return (struct transfer){
        .to = to, .from = from, .bytes = bytes, .to_device = true, .from_device = true};
}

static struct transfer fill(CUdeviceptr to, uint32_t pattern, size_t pattern_bytes, size_t count) {
    return (struct transfer){.to = to,
                             .bytes = count * pattern_bytes,
                             .pattern = pattern,
                             .pattern_bytes = pattern_bytes,
                             .to_device = true};
}

/* The form from before CUDA 3.2, with 32-bit addresses. It is here to be looked up; cuda.h gives
 * this error for calling it in a newer context. */
CUresult sim_cuMemcpyHtoD(CUdeviceptr_v1 to, const void *from, unsigned bytes) {
    (void)to, (void)from, (void)bytes;
    return refuse(CUDA_ERROR_INVALID_CONTEXT, "call older than its context");
}

CUresult sim_cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
    return submit(any_to_any(to, from, bytes), NULL, false);
}

CUresult sim_cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t bytes) {
    return submit(host_to_device(to, from, bytes), NULL, false);
}

CUresult sim_cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t bytes) {
    return submit(device_to_host(to, from, bytes), NULL, false);
}

CUresult sim_cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
    return submit(device_to_device(to, from, bytes), NULL, false);
}

CUresult sim_cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return submit(any_to_any(to, from, bytes), stream, true);
}

CUresult sim_cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    return submit(host_to_device(to, from, bytes), stream, true);
}

CUresult sim_cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return submit(device_to_host(to, from, bytes), stream, true);
}

CUresult sim_cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return submit(device_to_device(to, from, bytes), stream, true);
}

CUresult sim_cuMemcpyBatchAsync(CUdeviceptr *to, CUdeviceptr *from, size_t *bytes, size_t count,
                                CUmemcpyAttributes *attributes, size_t *attribute_starts,
                                size_t attribute_count, size_t *failed, CUstream stream) {
    size_t ignored;
    failed = failed ? failed : &ignored;
    *failed = SIZE_MAX;
    REQUIRE(to && from && bytes && attributes && attribute_starts);
    REQUIRE(attribute_count > 0 && attribute_count <= count);
    REQUIRE(stream != CU_STREAM_LEGACY && (stream || calls[thread.call].per_thread));
    for (size_t i = 0; i < count; i++) {
        CUresult result = submit(any_to_any(to[i], from[i], bytes[i]), stream, true);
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

CUresult sim_cuMemsetD8_v2(CUdeviceptr to, unsigned char value, size_t count) {
    return submit(fill(to, value, sizeof value, count), NULL, false);
}

CUresult sim_cuMemsetD32_v2(CUdeviceptr to, unsigned value, size_t count) {
    return submit(fill(to, value, sizeof value, count), NULL, false);
}

CUresult sim_cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
    return submit(fill(to, value, sizeof value, count), stream, true);
}

CUresult sim_cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
    return submit(fill(to, value, sizeof value, count), stream, true);
}

/* What every copy and fill comes to. The bytes move during the call; the stream is then busy for as
 * long as the move would have taken. */
#include "driver.h"

#define SHORTEST_TRANSFER_NS 1000
/* Pageable memory goes to the device through a pinned buffer of this size. */
#define STAGING_BYTES ((size_t)1 << 20)

static CUdeviceptr row_address(const struct side *side, size_t row, size_t layer) {
    return side->address + row * side->pitch + layer * side->layer_pitch;
}

static bool is_usable(const struct side *side, const struct transfer *transfer) {
    CUdeviceptr last_row = row_address(side, transfer->rows - 1, transfer->layers - 1);
    enum place place = memory_place(side->address, last_row - side->address + transfer->row_bytes);
    return side->address != 0 && place != PLACE_OVERRUN &&
           !(side->on_device && place == PLACE_PAGEABLE) &&
           (transfer->rows == 1 || side->pitch >= transfer->row_bytes) &&
           (transfer->layers == 1 || side->layer_pitch >= side->pitch * transfer->rows);
}

static CUresult transfer_check(const struct transfer *transfer) {
    if (transfer_bytes(transfer) == 0) {
        return CUDA_SUCCESS;
    }
    REQUIRE(is_usable(&transfer->to, transfer));
    if (transfer->pattern_bytes > 0) {
        REQUIRE((transfer->to.address | transfer->to.pitch) % transfer->pattern_bytes == 0);
    } else {
        REQUIRE(is_usable(&transfer->from, transfer));
    }
    return CUDA_SUCCESS;
}

static enum place place_of(const struct side *side) {
    return memory_place(side->address, 1);
}

enum direction direction_of(const struct transfer *transfer) {
    if (transfer->pattern_bytes > 0) {
        return DIRECTION_FILL;
    }
    bool to_device = place_of(&transfer->to) == PLACE_DEVICE;
    if (place_of(&transfer->from) != PLACE_DEVICE) {
        return to_device ? DIRECTION_HTOD : DIRECTION_HTOH;
    }
    if (!to_device) {
        return DIRECTION_DTOH;
    }
    return memory_device(transfer->to.address) == memory_device(transfer->from.address)
               ? DIRECTION_DTOD
               : DIRECTION_PEER;
}

static bool is_pageable(const struct transfer *transfer) {
    return place_of(&transfer->to) == PLACE_PAGEABLE ||
           (transfer->pattern_bytes == 0 && place_of(&transfer->from) == PLACE_PAGEABLE);
}

static bool is_staged_whole(const struct transfer *transfer) {
    return direction_of(transfer) == DIRECTION_HTOD && is_pageable(transfer) &&
           transfer_bytes(transfer) <= STAGING_BYTES;
}

static uint64_t time_at(size_t bytes, uint64_t bytes_per_us) {
    return later(bytes * 1000 / bytes_per_us, SHORTEST_TRANSFER_NS);
}

static uint64_t length_of(const struct transfer *transfer) {
    enum direction direction = direction_of(transfer);
    uint64_t speed = settings.copy_bytes_per_us;
    if (direction == DIRECTION_DTOD || direction == DIRECTION_FILL) {
        speed = settings.device_bytes_per_us;
    } else if (is_pageable(transfer) && !is_staged_whole(transfer) &&
               settings.pageable_bytes_per_us > 0) {
        speed = settings.pageable_bytes_per_us;
    }
    return time_at(transfer_bytes(transfer), speed);
}

CUresult transfer_work(struct work *work, struct transfer transfer) {
    TRY(transfer_check(&transfer));
    transfer.to.on_device |= place_of(&transfer.to) != PLACE_PAGEABLE;
    transfer.from.on_device |= place_of(&transfer.from) != PLACE_PAGEABLE;
    *work = (struct work){
        .type = transfer.pattern_bytes ? CU_GRAPH_NODE_TYPE_MEMSET : CU_GRAPH_NODE_TYPE_MEMCPY,
        .gpu_ns = length_of(&transfer),
        .transfer = transfer,
    };
    return CUDA_SUCCESS;
}

static void move_row(const struct transfer *transfer, char *to, const char *from) {
    if (transfer->pattern_bytes == 0) {
        memmove(to, from, transfer->row_bytes);
    } else if (transfer->pattern_bytes == 1) {
        memset(to, (int)transfer->pattern, transfer->row_bytes);
    } else {
        for (size_t at = 0; at < transfer->row_bytes; at += transfer->pattern_bytes) {
            memcpy(to + at, &transfer->pattern, transfer->pattern_bytes);
        }
    }
}

CUresult transfer_move(const struct transfer *transfer) {
    TRY(transfer_check(transfer));
    for (size_t layer = 0; transfer->row_bytes > 0 && layer < transfer->layers; layer++) {
        for (size_t row = 0; row < transfer->rows; row++) {
            move_row(transfer, (char *)row_address(&transfer->to, row, layer),
                     (const char *)row_address(&transfer->from, row, layer));
        }
    }
    return CUDA_SUCCESS;
}

/* When the call may return, or 0 if it does not wait: after "API synchronization behavior" in the
 * driver API's manual. A pageable source is free again once its last part has been staged. */
static uint64_t released_at(const struct transfer *transfer, bool asynchronous, uint64_t end_ns) {
    enum direction direction = direction_of(transfer);
    if (direction == DIRECTION_HTOD && is_pageable(transfer)) {
        size_t last_part = earlier(transfer_bytes(transfer), STAGING_BYTES);
        uint64_t early_ns = end_ns == NEVER ? 0 : time_at(last_part, settings.copy_bytes_per_us);
        return asynchronous && is_staged_whole(transfer) ? 0 : end_ns - early_ns;
    }
    bool with_host = direction == DIRECTION_HTOD || place_of(&transfer->to) != PLACE_DEVICE;
    bool waits =
        direction == DIRECTION_HTOH || (with_host && (!asynchronous || is_pageable(transfer)));
    return waits ? return_time(end_ns, NULL) : 0;
}

/* Sets *waited_in if the call waited. */
static CUresult submit(const struct transfer *transfer, CUstream stream, bool asynchronous,
                       struct gpusim_script *script, struct traffic **waited_in) {
    TRY(stream_resolve_with_room(&stream));
    struct work work;
    TRY(transfer_work(&work, *transfer));
    if (!asynchronous) {
        TRY(capture_check_stream_use(stream));
    } else if (stream_is_capturing(stream)) {
        return capture_work(stream, &work);
    }
    size_t bytes = transfer_bytes(transfer);
    if (bytes == 0) {
        return CUDA_SUCCESS;
    }
    if (script) {
        work.gpu_ns = script->gpu_ns;
    } else {
        TRY(transfer_move(transfer));
    }
    struct traffic *traffic = &ledger.traffic[direction_of(transfer)];
    traffic->calls++;
    traffic->bytes += bytes;
    traffic->pageable_bytes += is_pageable(transfer) ? bytes : 0;
    traffic->gpu_ns += stream_run(stream, stream_dispatch(stream, script), work.gpu_ns, false);
    observe_work(stream, &work, stream->tail_ns, false);
    uint64_t released_ns = released_at(transfer, asynchronous, stream->tail_ns);
    if (script) {
        script->end_ns = stream->tail_ns;
        released_ns = script->waits ? return_time(stream->tail_ns, script) : 0;
    }
    *waited_in = released_ns > 0 ? traffic : NULL;
    return released_ns > 0 ? await(stream->object.context, released_ns, NULL) : CUDA_SUCCESS;
}

static CUresult run(const struct transfer *transfer, CUstream stream, bool asynchronous) {
    uint64_t start_ns = gpusim_now();
    uint64_t cost_ns = settings.copy_ns;
    if (settings.pageable_bytes_per_us > 0 && is_staged_whole(transfer)) {
        cost_ns += transfer_bytes(transfer) * 1000 / settings.pageable_bytes_per_us;
    }
    struct gpusim_script *script = script_take();
    struct traffic *waited_in = NULL;
    uint64_t rest_ns = pay_until_handover(cost_ns, script);
    CUresult result = submit(transfer, stream, asynchronous, script, &waited_in);
    pay(rest_ns);
    if (waited_in) {
        waited_in->wait_ns += gpusim_now() - start_ns;
    }
    return result;
}

CUresult transfer_now(struct transfer transfer) {
    return run(&transfer, NULL, false);
}

CUresult transfer_async(struct transfer transfer, CUstream stream) {
    return run(&transfer, stream, true);
}

/* Events, and the GPU's clock, which shows only through them. */
#include "driver.h"

/* Far from the CPU's, and no multiple of a likely tick. */
#define GPU_CLOCK_ORIGIN_NS UINT64_C(1700000000123456789)

static uint64_t gpu_clock_at(uint64_t time_ns) {
    int64_t drift_ns = (int64_t)((double)time_ns * settings.drift_ppm / 1e6);
    uint64_t gpu_ns = GPU_CLOCK_ORIGIN_NS + time_ns + (uint64_t)drift_ns;
    return gpu_ns - gpu_ns % settings.tick_ns;
}

static void clean_event(void *event) {
    node_set_clear(&((CUevent)event)->frontier);
}

static CUresult event_check(CUevent event) {
    TRY(object_check(event, KIND_EVENT));
    return context_check(event->object.context);
}

static CUresult event_check_for_reading(CUevent event) {
    TRY(event_check(event));
    return capture_check_event_use(event);
}

void event_stamp(CUevent event, uint64_t time_ns) {
    event->recorded = true;
    event->captured = false;
    event->time_ns = time_ns;
}

CUresult sim_cuEventCreate(CUevent *event, unsigned flags) {
    unsigned known = CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS;
    REQUIRE(event && (flags & ~known) == 0);
    REQUIRE(!(flags & CU_EVENT_INTERPROCESS) || (flags & CU_EVENT_DISABLE_TIMING));
    pay_unless_watching(settings.create_ns);
    TRY(context_check(context_current()));
    *event = object_new(KIND_EVENT, sizeof **event, context_current(), clean_event);
    (*event)->flags = flags;
    return CUDA_SUCCESS;
}

CUresult sim_cuEventDestroy_v2(CUevent event) {
    TRY(object_check(event, KIND_EVENT));
    object_destroy(event);
    return CUDA_SUCCESS;
}

static CUresult record(CUevent event, CUstream stream, bool external) {
    TRY(event_check(event));
    TRY(stream_resolve_with_room(&stream));
    TRY(event_check(event));
    if (event->object.context != stream->object.context) {
        return refuse(CUDA_ERROR_INVALID_HANDLE, "event of another context");
    }
    if (stream_is_capturing(stream)) {
        struct work node = {.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD, .event = reference_to(event)};
        return external ? capture_work(stream, &node) : capture_record(stream, event);
    }
    if (external) {
        return CUDA_ERROR_ILLEGAL_STATE;
    }
    event_stamp(event, after(stream_free_at(stream, gpusim_now()), settings.event_gpu_ns));
    stream_extend(stream, event->time_ns);
    stream_count_operation(stream);
    return CUDA_SUCCESS;
}

CUresult sim_cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
    REQUIRE(flags <= CU_EVENT_RECORD_EXTERNAL);
    uint64_t rest_ns = pay_until_handover(settings.record_ns, NULL);
    CUresult result = record(event, stream, flags == CU_EVENT_RECORD_EXTERNAL);
    pay(rest_ns);
    return result;
}

CUresult sim_cuEventRecord(CUevent event, CUstream stream) {
    return sim_cuEventRecordWithFlags(event, stream, CU_EVENT_RECORD_DEFAULT);
}

CUresult sim_cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    REQUIRE(flags <= CU_EVENT_WAIT_EXTERNAL);
    TRY(event_check(event));
    TRY(stream_resolve_for_work(&stream));
    if (flags == CU_EVENT_WAIT_EXTERNAL) {
        struct work node = {.type = CU_GRAPH_NODE_TYPE_WAIT_EVENT, .event = reference_to(event)};
        return stream_is_capturing(stream) ? capture_work(stream, &node) : CUDA_ERROR_ILLEGAL_STATE;
    }
    if (event->captured || stream_is_capturing(stream)) {
        return capture_wait(stream, event);
    }
    stream_extend(stream, stream_free_at(stream, event->time_ns));
    return CUDA_SUCCESS;
}

CUresult sim_cuEventQuery(CUevent event) {
    pay_for_query(settings.query_ns);
    TRY(event_check_for_reading(event));
    TRY(capture_check_unsafe_call());
    return event->time_ns <= gpusim_now() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult sim_cuEventSynchronize(CUevent event) {
    TRY(event_check_for_reading(event));
    TRY(capture_check_unsafe_call());
    return synchronise(event->object.context, event->time_ns);
}

static bool has_time(CUevent event) {
    return event->recorded && !(event->flags & CU_EVENT_DISABLE_TIMING);
}

CUresult sim_cuEventElapsedTime_v2(float *ms, CUevent start, CUevent end) {
    REQUIRE(ms);
    pay_for_query(settings.elapsed_ns);
    TRY(event_check_for_reading(start));
    TRY(event_check_for_reading(end));
    if (start->object.context != end->object.context) {
        return refuse(CUDA_ERROR_INVALID_HANDLE, "events of two contexts");
    }
    if (!has_time(start) || !has_time(end)) {
        return refuse(CUDA_ERROR_INVALID_HANDLE, "event without a time");
    }
    if (later(start->time_ns, end->time_ns) > gpusim_now()) {
        return CUDA_ERROR_NOT_READY;
    }
    int64_t ns = (int64_t)(gpu_clock_at(end->time_ns) - gpu_clock_at(start->time_ns));
    *ms = (float)((double)ns / 1e6);
    return CUDA_SUCCESS;
}

CUresult sim_cuEventElapsedTime(float *ms, CUevent start, CUevent end) {
    return sim_cuEventElapsedTime_v2(ms, start, end);
}

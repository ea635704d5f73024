/* Streams. A stream is just the time at which its queued work ends: each piece of work is given its
 * start and end when it is queued, so nothing is kept per launch. */
#include "driver.h"

#include <pthread.h>

/* This thread's default streams, one for each context that it has used one in. */
static _Thread_local struct {
    struct reference *streams;
    size_t count;
} own;

static void clean_stream(void *handle) {
    CUstream stream = handle;
    capture_abandon(stream);
    node_set_clear(&stream->frontier);
    free(stream->ends_ns);
}

CUstream default_stream_new(CUcontext context) {
    return object_new(KIND_DEFAULT_STREAM, sizeof(struct CUstream_st), context, clean_stream);
}

static void destroy_own_streams(void *unused) {
    (void)unused;
    driver_lock();
    for (size_t i = 0; i < own.count; i++) {
        if (referent(own.streams[i])) {
            object_destroy(own.streams[i].object);
        }
    }
    driver_unlock();
    free(own.streams);
    own.streams = NULL;
    own.count = 0;
}

static void watch_thread_exit(void) {
    static pthread_key_t key;
    static bool have_key;
    if (!have_key) {
        have_key = pthread_key_create(&key, destroy_own_streams) == 0;
    }
    if (have_key) {
        pthread_setspecific(key, &own);
    }
}

static CUstream own_stream(CUcontext context) {
    size_t slot = own.count;
    for (size_t i = 0; i < own.count; i++) {
        CUstream stream = referent(own.streams[i]);
        if (!stream) {
            slot = i;
        } else if (stream->object.context == context) {
            return stream;
        }
    }
    if (slot == own.count) {
        own.streams = reallocate(own.streams, ++own.count * sizeof *own.streams);
        watch_thread_exit();
    }
    CUstream stream = default_stream_new(context);
    own.streams[slot] = reference_to(stream);
    return stream;
}

CUresult stream_resolve(CUstream *stream) {
    if (!*stream) {
        *stream = calls[thread.call].per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    }
    if (*stream == CU_STREAM_LEGACY || *stream == CU_STREAM_PER_THREAD) {
        CUcontext context = context_current();
        TRY(context_check(context));
        *stream = *stream == CU_STREAM_LEGACY ? context->legacy : own_stream(context);
        return CUDA_SUCCESS;
    }
    TRY(object_check(*stream, KIND_STREAM));
    return context_check((*stream)->object.context);
}

CUresult stream_resolve_for_work(CUstream *stream) {
    TRY(stream_resolve(stream));
    return capture_check_legacy_use(*stream);
}

/* Where the end of the next operation goes. Until then it holds that of a full queue ago. */
static uint64_t *queue_slot(CUstream stream) {
    if (!stream->ends_ns) {
        stream->ends_ns = allocate(settings.queue_depth * sizeof(uint64_t));
    }
    return &stream->ends_ns[stream->operations % settings.queue_depth];
}

/* After each wait it starts again, since the handle may have gone stale. */
CUresult stream_resolve_with_room(CUstream *stream) {
    for (CUstream given = *stream;; *stream = given) {
        TRY(stream_resolve_for_work(stream));
        if (settings.queue_depth == 0 || *queue_slot(*stream) <= gpusim_now() ||
            stream_is_capturing(*stream)) {
            return CUDA_SUCCESS;
        }
        wait_until(earlier(*queue_slot(*stream), (*stream)->object.context->fault_ns));
    }
}

void stream_count_operation(CUstream stream) {
    if (settings.queue_depth > 0) {
        *queue_slot(stream) = stream->tail_ns;
        stream->operations++;
    }
}

uint64_t stream_free_at(CUstream stream, uint64_t now_ns) {
    CUcontext context = stream->object.context;
    uint64_t free_ns = later(now_ns, stream->tail_ns);
    if (stream == context->legacy) {
        return later(free_ns, context->blocking_tail_ns);
    }
    return stream->flags & CU_STREAM_NON_BLOCKING ? free_ns
                                                  : later(free_ns, context->legacy->tail_ns);
}

void stream_extend(CUstream stream, uint64_t end_ns) {
    CUcontext context = stream->object.context;
    stream->tail_ns = later(stream->tail_ns, end_ns);
    context->tail_ns = later(context->tail_ns, end_ns);
    if (!(stream->flags & CU_STREAM_NON_BLOCKING)) {
        context->blocking_tail_ns = later(context->blocking_tail_ns, end_ns);
    }
}

uint64_t stream_dispatch(CUstream stream, const struct gpusim_script *script) {
    uint64_t now_ns = gpusim_now();
    if (script && script->dispatch_ns != GPUSIM_AS_SET) {
        return after(stream_free_at(stream, now_ns), script->dispatch_ns);
    }
    uint64_t free_ns = stream_free_at(stream, 0);
    bool bare = free_ns == stream->work_end_ns;
    return later(after(now_ns, settings.dispatch_idle_ns),
                 after(free_ns, bare ? settings.dispatch_bare_ns : settings.dispatch_ns));
}

uint64_t stream_run(CUstream stream, uint64_t start_ns, uint64_t gpu_ns, bool faults) {
    CUcontext context = stream->object.context;
    uint64_t end_ns = stream->work_end_ns = after(start_ns, gpu_ns);
    stream_extend(stream, end_ns);
    stream_count_operation(stream);
    if (faults) {
        context->fault_ns = earlier(context->fault_ns, end_ns);
    }
    end_ns = earlier(end_ns, context->fault_ns);
    if (end_ns == NEVER || end_ns <= start_ns) {
        return 0;
    }
    ledger_busy(context->device, earlier(gpusim_now(), start_ns), start_ns, end_ns);
    return end_ns - start_ns;
}

CUresult sim_cuStreamCreate(CUstream *stream, unsigned flags) {
    REQUIRE(stream && flags <= CU_STREAM_NON_BLOCKING);
    *stream = object_new(KIND_STREAM, sizeof **stream, context_current(), clean_stream);
    (*stream)->flags = flags;
    return CUDA_SUCCESS;
}

/* Streams never compete for the device, so a priority changes nothing. */
CUresult sim_cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority) {
    (void)priority;
    return sim_cuStreamCreate(stream, flags);
}

CUresult sim_cuStreamDestroy_v2(CUstream stream) {
    TRY(object_check(stream, KIND_STREAM));
    object_destroy(stream);
    return CUDA_SUCCESS;
}

CUresult sim_cuStreamDestroy(CUstream stream) {
    return sim_cuStreamDestroy_v2(stream);
}

/* Only cuStreamIsCapturing is promised to be safe on a capturing stream, so the other questions
 * take the strictest reading. */
static CUresult resolve_for_question(CUstream *stream, const void *answer) {
    REQUIRE(answer);
    TRY(stream_resolve(stream));
    return capture_check_stream_use(*stream);
}

CUresult sim_cuStreamGetCtx(CUstream stream, CUcontext *context) {
    TRY(resolve_for_question(&stream, context));
    *context = stream->object.context;
    return CUDA_SUCCESS;
}

CUresult sim_cuStreamGetCtx_v2(CUstream stream, CUcontext *context, CUgreenCtx *green) {
    TRY(sim_cuStreamGetCtx(stream, context));
    if (green) {
        *green = NULL;
    }
    return CUDA_SUCCESS;
}

CUresult sim_cuStreamGetDevice(CUstream stream, CUdevice *device) {
    TRY(resolve_for_question(&stream, device));
    *device = stream->object.context->device;
    return CUDA_SUCCESS;
}

CUresult sim_cuStreamGetFlags(CUstream stream, unsigned *flags) {
    TRY(resolve_for_question(&stream, flags));
    *flags = stream->flags;
    return CUDA_SUCCESS;
}

CUresult sim_cuStreamGetId(CUstream stream, unsigned long long *id) {
    TRY(resolve_for_question(&stream, id));
    *id = stream->object.id;
    return CUDA_SUCCESS;
}

/* The legacy stream is done only when the blocking streams are. */
static uint64_t done_at(CUstream stream) {
    CUcontext context = stream->object.context;
    return stream == context->legacy ? context->blocking_tail_ns : stream->tail_ns;
}

CUresult sim_cuStreamQuery(CUstream stream) {
    pay_for_query(settings.query_ns);
    TRY(stream_resolve_for_work(&stream));
    TRY(capture_check_stream_use(stream));
    return done_at(stream) <= gpusim_now() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult sim_cuStreamSynchronize(CUstream stream) {
    TRY(stream_resolve_for_work(&stream));
    TRY(capture_check_stream_use(stream));
    return synchronise(stream->object.context, done_at(stream));
}

EXPORT int gpusim_hold_stream(CUstream stream, uint64_t until_ns) {
    driver_lock();
    thread.call = CALL_cuStreamWaitEvent;
    CUresult result = stream_resolve(&stream);
    if (result == CUDA_SUCCESS) {
        stream_extend(stream, until_ns);
    }
    driver_unlock();
    return (int)result;
}

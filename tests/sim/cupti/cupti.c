/* A simulated libcupti: the activity records of kernels, copies and fills, and callbacks on entry
 * to the calls that queue them. tests/cupti builds it against the headers of CUPTI 12 and of 13. */
#include "../allocate.h"
#include "../gpusim.h"

#include <cupti.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#if CUPTI_API_VERSION >= 130000
typedef CUpti_ActivityKernel10 kernel_record;
typedef CUpti_ActivityMemcpy6 copy_record;
#else
typedef CUpti_ActivityKernel9 kernel_record;
typedef CUpti_ActivityMemcpy5 copy_record;
#endif

/* CUPTI's clock counts from 1970. */
#define ORIGIN_NS UINT64_C(1800000000987654321)

struct activity {
    struct gpusim_work work;
    uint32_t correlation;
    uint8_t *record;
    struct activity *next;
};

struct buffer {
    uint8_t *bytes;
    size_t size, used;
    uint64_t complete_ns;
    struct activity *activities;
    struct buffer *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool enabled[CUPTI_ACTIVITY_KIND_COUNT];
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static struct buffer *buffers, *filling;
static struct activity *unwritten, **unwritten_end = &unwritten;
static bool is_shut_down, was_subscribed, saw_graphs;
static _Thread_local bool in_exit_callback;
static size_t dropped;
static uint64_t activities_seen, calls_seen;
static uint32_t last_correlation;
static _Thread_local uint32_t correlation;

/* A callback's id is its place here, and covers the calls that begin so. Callers learn ids from
 * names, so they needn't be NVIDIA's. */
static const char *const call_names[] = {
    "<invalid>",        "cuInit",
    "cuEventRecord",    "cuCtxGetCurrent",
    "cuLaunchKernel",   "cuLaunchKernel_ptsz",
    "cuLaunchKernelEx", "cuLaunchCooperativeKernel",
    "cuGraphLaunch",    "cuMemcpy",
    "cuMemset",
};
#define CALL_COUNT (sizeof call_names / sizeof *call_names)

static struct {
    CUpti_CallbackFunc call;
    void *data;
    bool wants[CALL_COUNT];
} subscriber;

static uint64_t setting(const char *name) {
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : 0;
}

static bool is_nth(const char *name, uint64_t count) {
    uint64_t period = setting(name);
    return period > 0 && count % period == 0;
}

static bool fails(const char *function) {
    const char *name = getenv("GPUSIM_CUPTI_FAIL");
    return name && strcmp(name, function) == 0;
}

static uint32_t api_version(void) {
    uint64_t claimed = setting("GPUSIM_CUPTI_VERSION");
    return claimed ? (uint32_t)claimed : CUPTI_API_VERSION;
}

static void crash(const char *cause) {
    fprintf(stderr, "gpusim: %s\n", cause);
    abort();
}

static CUpti_ActivityKind kind_of(const struct gpusim_work *work) {
    return work->kernel         ? CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL
           : work->is_fill      ? CUPTI_ACTIVITY_KIND_MEMSET
           : work->is_peer_copy ? CUPTI_ACTIVITY_KIND_MEMCPY2
                                : CUPTI_ACTIVITY_KIND_MEMCPY;
}

static size_t size_of(CUpti_ActivityKind kind) {
    return kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ? sizeof(kernel_record)
           : kind == CUPTI_ACTIVITY_KIND_MEMSET          ? sizeof(CUpti_ActivityMemset4)
           : kind == CUPTI_ACTIVITY_KIND_MEMCPY2         ? sizeof(CUpti_ActivityMemcpyPtoP4)
                                                         : sizeof(copy_record);
}

static void write_record(const struct activity *activity) {
    static uint64_t written;
    const struct gpusim_work *work = &activity->work;
    bool timed = !is_nth("GPUSIM_CUPTI_ZERO", ++written) && work->end_ns <= gpusim_now();
    uint64_t last_timed = setting("GPUSIM_CUPTI_TIMED");
    timed = timed && (last_timed == 0 || written <= last_timed);
#define WRITE(type, ...)                                                                 \
    *(type *)activity->record = (type) {                                                 \
        .kind = kind_of(work), .start = timed ? ORIGIN_NS + work->start_ns : 0,          \
        .end = timed ? ORIGIN_NS + work->end_ns : 0, .deviceId = (uint32_t)work->device, \
        .streamId = (uint32_t)work->stream, .correlationId = activity->correlation,      \
        .graphId = (uint32_t)work->in_graph, __VA_ARGS__                                 \
    }
    if (work->kernel) {
        WRITE(kernel_record, .name = work->kernel);
    } else if (work->is_fill) {
        WRITE(CUpti_ActivityMemset4, .bytes = work->bytes);
    } else if (work->is_peer_copy) {
        WRITE(CUpti_ActivityMemcpyPtoP4, .bytes = work->bytes);
    } else {
        WRITE(copy_record, .bytes = work->bytes);
    }
}

/* Hands back the buffers whose records are all complete, or with `forced` every one. */
static void deliver(bool forced) {
    for (struct buffer **link = &buffers, *buffer; (buffer = *link);) {
        if (!forced && buffer->complete_ns > gpusim_now()) {
            link = &buffer->next;
            continue;
        }
        for (struct activity *activity; (activity = buffer->activities); free(activity)) {
            write_record(activity);
            buffer->activities = activity->next;
        }
        *link = buffer->next;
        filling = buffer == filling ? NULL : filling;
        complete(NULL, 0, buffer->bytes, buffer->size, buffer->used);
        free(buffer);
    }
}

static void start_buffer(void) {
    struct buffer fresh = {.next = NULL};
    size_t most_records = 0;
    filling = NULL;
    deliver(false);
    request(&fresh.bytes, &fresh.size, &most_records);
    if (!fresh.bytes && api_version() < 27) {
        crash("a buffer was refused, which CUPTI survives only from 12.9 on");
    }
    if (fresh.bytes) {
        fresh.next = buffers;
        buffers = filling = allocate(sizeof fresh);
        *filling = fresh;
    }
}

static void give_room(struct activity *activity) {
    size_t size = size_of(kind_of(&activity->work));
    if (!filling || filling->used + size > filling->size) {
        start_buffer();
    }
    if (!filling || is_nth("GPUSIM_CUPTI_DROP", ++activities_seen)) {
        dropped++;
        free(activity);
        return;
    }
    activity->record = filling->bytes + filling->used;
    activity->next = filling->activities;
    filling->activities = activity;
    filling->used += size;
    if (activity->work.end_ns > filling->complete_ns) {
        filling->complete_ns = activity->work.end_ns;
    }
}

static uint32_t callback_of(const char *symbol) {
    uint32_t id = CALL_COUNT - 1;
    while (id > 0 && strncmp(symbol, call_names[id], strlen(call_names[id])) != 0) {
        id--;
    }
    return id;
}

static void call_begins(const char *symbol) {
    pthread_mutex_lock(&lock);
    correlation = ++last_correlation;
    uint32_t id = callback_of(symbol);
    saw_graphs |= strncmp(symbol, "cuGraphInstantiate", strlen("cuGraphInstantiate")) == 0;
    CUpti_CallbackData data = {
        .callbackSite = CUPTI_API_ENTER, .functionName = symbol, .correlationId = correlation};
    CUpti_CallbackFunc call = subscriber.wants[id] ? subscriber.call : NULL;
    void *own = subscriber.data;
    bool deaf = call && is_nth("GPUSIM_CUPTI_DEAF", ++calls_seen);
    pthread_mutex_unlock(&lock);
    if (call && !deaf) {
        call(own, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
    }
    /* Only this call has an exit here: it does nothing that could come in between. */
    if (call && strcmp(symbol, "cuCtxGetCurrent") == 0) {
        data.callbackSite = CUPTI_API_EXIT;
        in_exit_callback = true;
        call(own, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
        in_exit_callback = false;
    }
}

/* The headers leave open whether a record takes its room at the launch or once the work is done. */
static void work_queued(const struct gpusim_work *work) {
    pthread_mutex_lock(&lock);
    saw_graphs |= work->in_graph;
    if (enabled[kind_of(work)] && request) {
        struct activity *activity = allocate(sizeof *activity);
        *activity = (struct activity){*work, correlation, NULL, NULL};
        if (setting("GPUSIM_CUPTI_LATE")) {
            *unwritten_end = activity;
            unwritten_end = &activity->next;
        } else {
            give_room(activity);
        }
    }
    pthread_mutex_unlock(&lock);
}

static void shut_down(void) {
    pthread_mutex_lock(&lock);
    is_shut_down = true;
    pthread_mutex_unlock(&lock);
}

static void attach(void) {
    static atomic_flag attached = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&attached)) {
        atexit(shut_down);
    }
    static const struct gpusim_observer observer = {call_begins, work_queued};
    gpusim_observe(&observer);
}

#define MAY_REFUSE()                                    \
    do {                                                \
        if (fails(__func__)) {                          \
            return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES; \
        }                                               \
    } while (0)

#define LOCKED(statement)            \
    do {                             \
        MAY_REFUSE();                \
        pthread_mutex_lock(&lock);   \
        statement;                   \
        pthread_mutex_unlock(&lock); \
    } while (0)

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
    MAY_REFUSE();
    bool forced = flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED;
    pthread_mutex_lock(&lock);
    if (is_shut_down) {
        crash("a flush after CUPTI's exit handler");
    }
    for (unwritten_end = &unwritten; *unwritten_end;) {
        struct activity *activity = *unwritten_end;
        if (forced || activity->work.end_ns <= gpusim_now()) {
            *unwritten_end = activity->next;
            give_room(activity);
        } else {
            unwritten_end = &activity->next;
        }
    }
    deliver(forced);
    CUptiResult result = request ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_OPERATION;
    pthread_mutex_unlock(&lock);
    return result;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t valid, CUpti_Activity **record) {
    MAY_REFUSE();
    uint8_t *next = *record ? (uint8_t *)*record + size_of((*record)->kind) : buffer;
    if (next >= buffer + valid) {
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    }
    *record = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t streamId, size_t *count) {
    (void)context, (void)streamId;
    LOCKED((*count = dropped, dropped = 0));
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc requested,
                                           CUpti_BuffersCallbackCompleteFunc completed) {
    LOCKED((request = requested, complete = completed));
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    attach();
    LOCKED(enabled[kind] = true);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    LOCKED(enabled[kind] = false);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc call, void *data) {
    bool busy;
    attach();
    LOCKED(busy = subscriber.call || setting("GPUSIM_CUPTI_BUSY"));
    if (busy) {
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    }
    LOCKED((subscriber.call = call, subscriber.data = data, was_subscribed = true));
    *handle = (CUpti_SubscriberHandle)&subscriber;
    return CUPTI_SUCCESS;
}

#if CUPTI_API_VERSION >= 130000
/* It has been seen to fail while CUPTI is still attached for an earlier client. */
CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc call, void *data,
                              CUpti_SubscriberParams *parameters) {
    (void)parameters;
    bool attached;
    LOCKED(attached = was_subscribed);
    return attached ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
                    : cuptiSubscribe(handle, call, data);
}
#endif

CUptiResult cuptiFinalize(void) {
    MAY_REFUSE();
    pthread_mutex_lock(&lock);
    if (saw_graphs && api_version() < 24) {
        crash("cuptiFinalize after graphs, which CUPTI survives only from 12.6 on");
    }
    if (!in_exit_callback && (buffers || unwritten)) {
        crash("cuptiFinalize outside a call's exit, and without a flush");
    }
    memset(&subscriber, 0, sizeof subscriber);
    memset(enabled, 0, sizeof enabled);
    request = NULL;
    was_subscribed = false;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
    if (handle != (CUpti_SubscriberHandle)&subscriber) {
        return CUPTI_ERROR_INVALID_PARAMETER;
    }
    LOCKED(memset(&subscriber, 0, sizeof subscriber));
    return CUPTI_SUCCESS;
}

static bool is_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    return domain == CUPTI_CB_DOMAIN_DRIVER_API && id > 0 && id < CALL_COUNT;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId cbid) {
    if (handle != (CUpti_SubscriberHandle)&subscriber || !is_callback(domain, cbid)) {
        return CUPTI_ERROR_INVALID_PARAMETER;
    }
    LOCKED(subscriber.wants[cbid] = enable);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid, const char **name) {
    MAY_REFUSE();
    if (!is_callback(domain, cbid)) {
        return CUPTI_ERROR_INVALID_PARAMETER;
    }
    *name = call_names[cbid];
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp) {
    MAY_REFUSE();
    *timestamp = ORIGIN_NS + gpusim_now();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetVersion(uint32_t *version) {
    MAY_REFUSE();
    *version = api_version();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text) {
    MAY_REFUSE();
    *text = result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES ? "CUPTI_ERROR_INSUFFICIENT_PRIVILEGES"
                                                          : "CUPTI_ERROR_UNKNOWN";
    return CUPTI_SUCCESS;
}

/* Stream capture, and the rules on what may be called while one is open. */
#include "driver.h"

struct capture {
    struct object object;
    CUstreamCaptureMode mode;
    uint64_t thread_id;
    CUstream origin;
    struct reference graph;
    bool owns_graph, invalidated;
    bool has_blocking_stream;
    size_t first_node; /* those before it were in the graph already */
    size_t unawaited_records;
    size_t earlier_nodes; /* of a graph that is captured again, and must come out the same */
    bool for_graphics;
    CUgraphNode *listed; /* what cuStreamGetCaptureInfo gave last */
};

/* Spares every other call the walk over the captures. */
static size_t open_captures;

static struct capture *next_capture(struct capture *capture) {
    return open_captures > 0 ? object_next(KIND_CAPTURE, capture) : NULL;
}

static void clean_capture(void *handle) {
    struct capture *capture = handle;
    open_captures--;
    free(capture->listed);
    if (capture->owns_graph) {
        object_destroy(capture->graph.object);
    }
}

static CUresult invalidate(struct capture *capture, CUresult error, const char *what) {
    capture->invalidated = true;
    return refuse(error, what);
}

bool stream_is_capturing(CUstream stream) {
    return referent(stream->capture);
}

static bool forbids_unsafe_calls(const struct capture *capture) {
    if (thread.capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED) {
        return false;
    }
    if (capture->thread_id == thread.id) {
        return capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    }
    return capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
           thread.capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

static bool blocks_legacy_stream(const struct capture *capture, CUstream stream) {
    return capture->has_blocking_stream && stream == capture->object.context->legacy;
}

CUresult capture_check_unsafe_call(void) {
    CUresult result = CUDA_SUCCESS;
    for (struct capture *capture = NULL; (capture = next_capture(capture));) {
        if (forbids_unsafe_calls(capture)) {
            result = invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                                "unsafe during a capture");
        }
    }
    return result;
}

CUresult capture_check_legacy_use(CUstream stream) {
    CUresult result = CUDA_SUCCESS;
    for (struct capture *capture = NULL; (capture = next_capture(capture));) {
        if (blocks_legacy_stream(capture, stream)) {
            result = invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                                "legacy stream during a capture");
        }
    }
    return result;
}

CUresult capture_check_context_use(CUcontext context) {
    CUresult result = CUDA_SUCCESS;
    for (struct capture *capture = NULL; (capture = next_capture(capture));) {
        if (capture->object.context == context) {
            result =
                invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "capturing context");
        }
    }
    return result;
}

CUresult capture_check_stream_use(CUstream stream) {
    struct capture *capture = referent(stream->capture);
    return capture ? invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "capturing stream")
                   : CUDA_SUCCESS;
}

CUresult capture_check_event_use(CUevent event) {
    if (!event->captured) {
        return CUDA_SUCCESS;
    }
    struct capture *capture = referent(event->capture);
    if (capture) {
        capture->invalidated = true;
    }
    return refuse(CUDA_ERROR_CAPTURED_EVENT, "captured event");
}

static CUresult check_valid(struct capture *capture) {
    capture->invalidated |= !referent(capture->graph);
    return capture->invalidated ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

CUresult capture_work(CUstream stream, const struct work *work) {
    struct capture *capture = referent(stream->capture);
    TRY(check_valid(capture));
    CUgraphNode node = graph_add(referent(capture->graph), &stream->frontier, work);
    node_set_add(&stream->frontier, node->position);
    return CUDA_SUCCESS;
}

CUresult capture_record(CUstream stream, CUevent event) {
    struct capture *capture = referent(stream->capture);
    TRY(check_valid(capture));
    event->captured = true;
    event->awaited_in_capture = false;
    event->capture = stream->capture;
    node_set_clear(&event->frontier);
    node_set_merge(&event->frontier, &stream->frontier);
    capture->unawaited_records++;
    return CUDA_SUCCESS;
}

static void join(CUstream stream, struct capture *capture) {
    stream->capture = reference_to(capture);
    node_set_clear(&stream->frontier);
    capture->has_blocking_stream |= !(stream->flags & CU_STREAM_NON_BLOCKING);
}

CUresult capture_wait(CUstream stream, CUevent event) {
    struct capture *of_stream = referent(stream->capture);
    if (!event->captured) {
        return event->recorded ? invalidate(of_stream, CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
                                            "event from outside the capture")
                               : check_valid(of_stream);
    }
    struct capture *capture = referent(event->capture);
    if (!capture) {
        return refuse(CUDA_ERROR_CAPTURED_EVENT, "event of a finished capture");
    }
    TRY(check_valid(capture));
    if (stream == stream->object.context->legacy) {
        return invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                          "legacy stream during a capture");
    }
    if (!of_stream) {
        join(stream, capture);
    } else if (of_stream != capture) {
        of_stream->invalidated = true;
        return invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_MERGE, "event of another capture");
    }
    node_set_merge(&stream->frontier, &event->frontier);
    capture->unawaited_records -= !event->awaited_in_capture;
    event->awaited_in_capture = true;
    return CUDA_SUCCESS;
}

void capture_abandon(CUstream stream) {
    struct capture *capture = referent(stream->capture);
    if (capture && capture->origin == stream) {
        object_destroy(capture);
    }
}

static CUresult check_can_begin(CUstream *stream, CUstreamCaptureMode mode) {
    REQUIRE(mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    TRY(stream_resolve(stream));
    if (*stream == (*stream)->object.context->legacy) {
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    }
    return stream_is_capturing(*stream) ? CUDA_ERROR_ILLEGAL_STATE : CUDA_SUCCESS;
}

static struct capture *begin(CUstream stream, CUgraph graph, CUstreamCaptureMode mode) {
    struct capture *capture =
        object_new(KIND_CAPTURE, sizeof *capture, stream->object.context, clean_capture);
    open_captures++;
    capture->mode = mode;
    capture->thread_id = thread.id;
    capture->origin = stream;
    capture->graph = reference_to(graph);
    capture->first_node = graph->count;
    join(stream, capture);
    return capture;
}

CUresult sim_cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode) {
    TRY(check_can_begin(&stream, mode));
    begin(stream, graph_new(), mode)->owns_graph = true;
    return CUDA_SUCCESS;
}

CUresult sim_cuStreamBeginCapture(CUstream stream) {
    return sim_cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

CUresult sim_cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph,
                                         const CUgraphNode *dependencies,
                                         const CUgraphEdgeData *edges, size_t count,
                                         CUstreamCaptureMode mode) {
    (void)edges; /* every edge waits for the whole of the node before it */
    TRY(check_can_begin(&stream, mode));
    struct node_set frontier = {0};
    TRY(node_set_from_handles(&frontier, graph, dependencies, count));
    begin(stream, graph, mode);
    stream->frontier = frontier;
    return CUDA_SUCCESS;
}

CUresult sim_cuStreamBeginRecaptureToGraph(CUstream stream, CUstreamCaptureMode mode, CUgraph graph,
                                           CUgraphRecaptureCallback callback, void *data) {
    (void)callback, (void)data; /* changed parameters are accepted */
    TRY(check_can_begin(&stream, mode));
    TRY(object_check(graph, KIND_GRAPH));
    size_t nodes = graph->count;
    graph_clear(graph);
    begin(stream, graph, mode)->earlier_nodes = nodes;
    return CUDA_SUCCESS;
}

/* There is no graphics API to run the work. */
CUresult sim_cuStreamBeginCaptureToCig(CUstream stream, CUstreamCigCaptureParams *parameters) {
    REQUIRE(parameters);
    TRY(check_can_begin(&stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    struct capture *capture = begin(stream, graph_new(), CU_STREAM_CAPTURE_MODE_RELAXED);
    capture->owns_graph = capture->for_graphics = true;
    return CUDA_SUCCESS;
}

CUresult sim_cuStreamEndCaptureToCig(CUstream stream) {
    TRY(stream_resolve(&stream));
    const struct capture *capture = referent(stream->capture);
    return capture && capture->for_graphics ? sim_cuStreamEndCapture(stream, NULL)
                                            : CUDA_ERROR_ILLEGAL_STATE;
}

EXPORT int gpusim_begin_unknown_capture(CUstream stream) {
    CUresult result = call_enter(CALL_cuStreamBeginCapture);
    result = result == CUDA_SUCCESS ? sim_cuStreamBeginCapture(stream) : result;
    driver_unlock();
    return (int)result;
}

/* Whether the origin stream has come to depend on everything that was captured. */
static bool is_joined(const struct capture *capture, CUgraph graph) {
    bool *reached = allocate(graph->count * sizeof *reached);
    const struct node_set *frontier = &capture->origin->frontier;
    for (size_t i = 0; i < frontier->count; i++) {
        reached[frontier->items[i]] = true;
    }
    size_t left = graph->count;
    for (; left > capture->first_node && reached[left - 1]; left--) {
        const struct node_set *dependencies = &graph->nodes[left - 1]->dependencies;
        for (size_t i = 0; i < dependencies->count; i++) {
            reached[dependencies->items[i]] = true;
        }
    }
    free(reached);
    return left == capture->first_node;
}

static CUresult finish(struct capture *capture, CUgraph *result) {
    if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED && capture->thread_id != thread.id) {
        return refuse(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "capture of another thread");
    }
    TRY(check_valid(capture));
    CUgraph graph = referent(capture->graph);
    if (!is_joined(capture, graph)) {
        return CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    }
    /* A record that no stream waited for can only have been meant for timing. CUDA drops it without
     * a trace; here it leaves a node, so that a count of the nodes gives it away. */
    for (size_t i = 0; i < capture->unawaited_records; i++) {
        graph_add(graph, &(struct node_set){0},
                  &(struct work){.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD});
    }
    if (capture->earlier_nodes > 0 && graph->count != capture->earlier_nodes) {
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    }
    if (result) {
        *result = graph;
        capture->owns_graph = false;
    }
    return CUDA_SUCCESS;
}

CUresult sim_cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    if (graph) {
        *graph = NULL;
    }
    TRY(stream_resolve(&stream));
    struct capture *capture = referent(stream->capture);
    if (!capture) {
        return CUDA_ERROR_ILLEGAL_STATE;
    }
    if (capture->origin != stream) {
        return invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED,
                          "capture of another stream");
    }
    CUresult result = finish(capture, graph);
    object_destroy(capture);
    return result;
}

CUresult sim_cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    REQUIRE(status);
    TRY(stream_resolve(&stream));
    for (struct capture *capture = NULL; (capture = next_capture(capture));) {
        if (blocks_legacy_stream(capture, stream)) {
            return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
        }
    }
    const struct capture *capture = referent(stream->capture);
    *status = !capture               ? CU_STREAM_CAPTURE_STATUS_NONE
              : capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                     : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    return CUDA_SUCCESS;
}

CUresult sim_cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status,
                                       cuuint64_t *id, CUgraph *graph,
                                       const CUgraphNode **dependencies, size_t *count) {
    TRY(sim_cuStreamIsCapturing(stream, status));
    TRY(stream_resolve(&stream));
    struct capture *capture = referent(stream->capture);
    CUgraph own = capture ? referent(capture->graph) : NULL;
    if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE || !own) {
        return CUDA_SUCCESS;
    }
    const struct node_set *frontier = &stream->frontier;
    capture->listed = reallocate(capture->listed, (frontier->count + 1) * sizeof(CUgraphNode));
    for (size_t i = 0; i < frontier->count; i++) {
        capture->listed[i] = own->nodes[frontier->items[i]];
    }
    *(id ? id : &(cuuint64_t){0}) = capture->object.id;
    *(graph ? graph : &own) = own;
    *(dependencies ? dependencies : &(const CUgraphNode *){NULL}) = capture->listed;
    *(count ? count : &(size_t){0}) = frontier->count;
    return CUDA_SUCCESS;
}

CUresult sim_cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    REQUIRE(mode && *mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    CUstreamCaptureMode previous = thread.capture_mode;
    thread.capture_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}

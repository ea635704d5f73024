/* What a call returns during a capture in global mode, and whether the capture survives it. */
#include "ask.h"

static CUcontext context;
static CUstream capturing, other;
static CUevent finished[2], fresh;
static CUdeviceptr memory;

static CUresult is_capturing(void) {
    CUstreamCaptureStatus status;
    return cuStreamIsCapturing(capturing, &status);
}

static CUresult legacy_is_capturing(void) {
    CUstreamCaptureStatus status;
    return cuStreamIsCapturing(CU_STREAM_LEGACY, &status);
}

static CUresult stream_context(void) {
    CUcontext found;
    return cuStreamGetCtx(capturing, &found);
}

static CUresult stream_flags(void) {
    unsigned flags;
    return cuStreamGetFlags(capturing, &flags);
}

static CUresult query_capturing(void) {
    return cuStreamQuery(capturing);
}

static CUresult query_other(void) {
    return cuStreamQuery(other);
}

static CUresult synchronise_capturing(void) {
    return cuStreamSynchronize(capturing);
}

static CUresult synchronise_context(void) {
    return cuCtxSynchronize();
}

static CUresult query_event(void) {
    return cuEventQuery(finished[0]);
}

static CUresult elapsed_time(void) {
    float ms;
    return cuEventElapsedTime(&ms, finished[0], finished[1]);
}

static CUresult create_and_destroy_event(void) {
    return cuEventDestroy(new_event());
}

static CUresult record_on_other(void) {
    return cuEventRecord(fresh, other);
}

static CUresult record_on_legacy(void) {
    return cuEventRecord(fresh, CU_STREAM_LEGACY);
}

static CUresult query_captured_event(void) {
    return cuEventQuery(recorded_on(capturing));
}

static CUresult wait_for_earlier_event(void) {
    return cuStreamWaitEvent(capturing, finished[0], 0);
}

static CUresult leave_a_fork_unjoined(void) {
    CUstream forked = new_stream(CU_STREAM_NON_BLOCKING);
    CHECK(cuStreamWaitEvent(forked, recorded_on(capturing), 0));
    return spin_for(forked, 0);
}

static CUresult allocate(void) {
    CUdeviceptr more;
    return cuMemAlloc(&more, 1);
}

static CUresult pointer_attribute(void) {
    unsigned type;
    return cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, memory);
}

static CUresult begin_again(void) {
    return cuStreamBeginCapture(capturing, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

enum caller {
    SAME_THREAD,
    OTHER_THREAD,
    RELAXED_THREAD
};

static struct question {
    const char *text;
    CUresult (*call)(void);
    enum caller caller;
    CUresult status;
} questions[] = {
#define ASK(text, call, caller) \
    { "capture: " text, call, caller, CUDA_SUCCESS }
    ASK("cuStreamIsCapturing", is_capturing, SAME_THREAD),
    ASK("cuStreamIsCapturing of the legacy stream", legacy_is_capturing, SAME_THREAD),
    ASK("cuStreamGetCtx", stream_context, SAME_THREAD),
    ASK("cuStreamGetFlags", stream_flags, SAME_THREAD),
    ASK("cuStreamQuery", query_capturing, SAME_THREAD),
    ASK("cuStreamSynchronize", synchronise_capturing, SAME_THREAD),
    ASK("cuCtxSynchronize", synchronise_context, SAME_THREAD),
    ASK("cuStreamBeginCapture again", begin_again, SAME_THREAD),
    ASK("cuMemAlloc", allocate, SAME_THREAD),
    ASK("cuPointerGetAttribute", pointer_attribute, SAME_THREAD),
    ASK("cuEventCreate and cuEventDestroy", create_and_destroy_event, SAME_THREAD),
    ASK("cuEventRecord on another stream", record_on_other, SAME_THREAD),
    ASK("cuEventRecord on the legacy stream", record_on_legacy, SAME_THREAD),
    ASK("cuEventQuery", query_event, SAME_THREAD),
    ASK("cuEventQuery of a captured event", query_captured_event, SAME_THREAD),
    ASK("cuStreamWaitEvent for an earlier event", wait_for_earlier_event, SAME_THREAD),
    ASK("a fork that is never joined", leave_a_fork_unjoined, SAME_THREAD),
    ASK("cuEventQuery on another thread", query_event, OTHER_THREAD),
    ASK("cuEventElapsedTime on another thread", elapsed_time, OTHER_THREAD),
    ASK("cuStreamQuery of another stream on another thread", query_other, OTHER_THREAD),
    ASK("cuEventQuery on a relaxed thread", query_event, RELAXED_THREAD),
    ASK("cuEventElapsedTime on a relaxed thread", elapsed_time, RELAXED_THREAD),
    ASK("cuCtxSynchronize on a relaxed thread", synchronise_context, RELAXED_THREAD),
};

static void *make_call(void *argument) {
    struct question *question = argument;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    CHECK(cuCtxSetCurrent(context));
    if (question->caller == RELAXED_THREAD) {
        CHECK(cuThreadExchangeStreamCaptureMode(&mode));
    }
    question->status = question->call();
    return NULL;
}

static void begin_capture(void) {
    capturing = new_stream(CU_STREAM_DEFAULT);
    CHECK(cuStreamBeginCapture(capturing, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(spin_for(capturing, 0));
}

static void ask(struct question *question) {
    begin_capture();
    if (question->caller == SAME_THREAD) {
        make_call(question);
    } else {
        on_another_thread(make_call, question);
    }
    CUgraph graph;
    CUresult ending = cuStreamEndCapture(capturing, &graph);
    char text[128];
    snprintf(text, sizeof text, "%s, then %s", status_name(question->status), status_name(ending));
    answer(question->text, text);
}

static void ask_about_a_captured_record(void) {
    CUgraph graph;
    size_t nodes;
    begin_capture();
    recorded_on(capturing);
    CHECK(cuStreamEndCapture(capturing, &graph));
    CHECK(cuGraphGetNodes(graph, NULL, &nodes));
    answer_whether("capture: an event record leaves a node", nodes > 1);
}

void ask_about_capture(void) {
    context = start();
    other = new_stream(CU_STREAM_NON_BLOCKING);
    fresh = new_event();
    finished[0] = recorded_on(other);
    finished[1] = recorded_on(other);
    CHECK(cuMemAlloc(&memory, 1));
    CHECK(cuCtxSynchronize());
    for (size_t i = 0; i < sizeof questions / sizeof *questions; i++) {
        ask(&questions[i]);
    }
    ask_about_a_captured_record();
    answer_status("capture: of the legacy stream",
                  cuStreamBeginCapture(CU_STREAM_LEGACY, CU_STREAM_CAPTURE_MODE_GLOBAL));
}

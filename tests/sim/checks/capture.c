/* Stream capture and graphs. */
#include "harness.h"

#define GLOBAL CU_STREAM_CAPTURE_MODE_GLOBAL
#define LOCAL CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
#define RELAXED CU_STREAM_CAPTURE_MODE_RELAXED

static CUstream capturing(unsigned flags, CUstreamCaptureMode mode) {
    CUstream stream = new_stream(flags);
    OK(cuStreamBeginCapture(stream, mode));
    return stream;
}

static CUstreamCaptureStatus status_of(CUstream stream) {
    CUstreamCaptureStatus status;
    OK(cuStreamIsCapturing(stream, &status));
    return status;
}

static CUgraph end(CUstream stream) {
    CUgraph graph;
    OK(cuStreamEndCapture(stream, &graph));
    return graph;
}

static void assert_ends_with(CUstream stream, CUresult error) {
    CUgraph graph = (CUgraph)&graph;
    assert_int_equal(cuStreamEndCapture(stream, &graph), error);
    assert_null(graph);
    assert_int_equal(status_of(stream), CU_STREAM_CAPTURE_STATUS_NONE);
}

static size_t node_count(CUgraph graph) {
    size_t count;
    OK(cuGraphGetNodes(graph, NULL, &count));
    return count;
}

static CUgraphExec instantiate(CUgraph graph) {
    CUgraphExec exec;
    OK(cuGraphInstantiate(&exec, graph, 0));
    return exec;
}

static void a_forked_capture_runs_as_one_launch_of_its_longest_path(void) {
    start();
    CUstream side = new_stream(0), origin = capturing(0, GLOBAL);
    OK(spin(origin, 1 * US));
    OK(cuStreamWaitEvent(side, recorded_on(origin), 0));
    assert_int_equal(status_of(side), CU_STREAM_CAPTURE_STATUS_ACTIVE);
    OK(spin(side, 50 * US));
    OK(spin(origin, 20 * US));
    OK(cuStreamWaitEvent(origin, recorded_on(side), 0));
    OK(spin(origin, 300 * US));
    CUgraph graph = end(origin);
    assert_int_equal(status_of(side), CU_STREAM_CAPTURE_STATUS_NONE);
    assert_int_equal(node_count(graph), 4);
    assert_int_equal(drain(), 0);
    assert_int_equal(ledger_number("captured"), 4);

    CUgraphExec exec = instantiate(graph);
    OK(cuGraphDestroy(graph));
    OK(cuGraphLaunch(exec, NULL));
    assert_int_equal(drain(), 351 * US);
    assert_int_equal(ledger_number("launches"), 1);
    assert_true(ledger_has("{\"symbol\": \"graph\", \"calls\": 1, \"gpu_ns\": 351000}"));
    assert_int_equal(gpusim_violation_count(), 0);
}

static void timing_events_in_a_capture_show_as_nodes(void) {
    start();
    CUstream stream = capturing(0, RELAXED);
    CUevent before = recorded_on(stream);
    OK(spin(stream, US));
    recorded_on(stream);
    assert_int_equal(node_count(end(stream)), 3);
    REFUSED(cuEventQuery(before), CUDA_ERROR_CAPTURED_EVENT, "cuEventQuery: captured event");
    OK(cuEventRecord(before, stream));
    OK(cuEventQuery(before));
}

static void external_events_are_recorded_by_each_launch(void) {
    start();
    CUevent before = new_event(), behind = new_event();
    CUstream stream = capturing(0, GLOBAL);
    OK(cuEventRecordWithFlags(before, stream, CU_EVENT_RECORD_EXTERNAL));
    OK(spin(stream, 8 * US));
    OK(cuEventRecordWithFlags(behind, stream, CU_EVENT_RECORD_EXTERNAL));
    OK(cuGraphLaunch(instantiate(end(stream)), stream));
    drain();
    assert_int_equal(elapsed_ns(before, behind), 8 * US);
}

struct reading {
    CUevent event;
    CUstreamCaptureMode mode;
    bool elapsed;
    CUresult result;
};

static void *read_event(void *argument) {
    struct reading *reading = argument;
    CUstreamCaptureMode mode = reading->mode;
    float ms;
    OK(cuThreadExchangeStreamCaptureMode(&mode));
    assert_int_equal(mode, GLOBAL);
    reading->result = reading->elapsed ? cuEventElapsedTime(&ms, reading->event, reading->event)
                                       : cuEventQuery(reading->event);
    OK(cuThreadExchangeStreamCaptureMode(&mode));
    return NULL;
}

static void the_modes_decide_who_may_read_events(void) {
    const struct {
        CUstreamCaptureMode capture, reader;
        bool same_thread, allowed;
    } rows[] = {
        {GLOBAL, GLOBAL, false, false}, {GLOBAL, LOCAL, false, true},
        {GLOBAL, RELAXED, false, true}, {LOCAL, GLOBAL, false, true},
        {RELAXED, GLOBAL, false, true}, {GLOBAL, GLOBAL, true, false},
        {LOCAL, LOCAL, true, false},    {LOCAL, GLOBAL, true, false},
        {GLOBAL, RELAXED, true, true},  {RELAXED, GLOBAL, true, true},
    };
    start();
    CUevent event = recorded_on(NULL);
    for (size_t i = 0; i < 2 * (sizeof rows / sizeof *rows); i++) {
        struct reading reading = {.event = event, .mode = rows[i / 2].reader, .elapsed = i % 2};
        CUstream stream = capturing(0, rows[i / 2].capture);
        if (rows[i / 2].same_thread) {
            read_event(&reading);
        } else {
            on_another_thread(read_event, &reading);
        }
        if (rows[i / 2].allowed || reading.elapsed) {
            OK(reading.result);
            end(stream);
        } else {
            assert_int_equal(reading.result, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
            assert_int_equal(status_of(stream), CU_STREAM_CAPTURE_STATUS_INVALIDATED);
            assert_int_equal(spin(stream, US), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
            assert_ends_with(stream, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
        }
    }
}

static void queries_of_the_capture_itself_invalidate_it_in_any_mode(void) {
    CUcontext context = start();
    CUstream stream = capturing(0, RELAXED);
    REFUSED(cuStreamGetCtx(stream, &context), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
            "cuStreamGetCtx: capturing stream");
    assert_ends_with(stream, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);

    stream = capturing(0, RELAXED);
    assert_int_equal(cuStreamSynchronize(stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    assert_ends_with(stream, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);

    stream = capturing(0, RELAXED);
    assert_int_equal(cuCtxSynchronize(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    assert_ends_with(stream, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);

    stream = capturing(0, RELAXED);
    assert_int_equal(cuEventQuery(recorded_on(stream)), CUDA_ERROR_CAPTURED_EVENT);
    assert_ends_with(stream, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

static void a_blocking_capture_makes_the_legacy_stream_unusable(void) {
    start();
    assert_int_equal(cuStreamBeginCapture(NULL, GLOBAL), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    CUstream stream = capturing(CU_STREAM_NON_BLOCKING, GLOBAL);
    OK(spin(NULL, US));
    end(stream);

    stream = capturing(0, GLOBAL);
    CUstreamCaptureStatus status;
    assert_int_equal(cuStreamIsCapturing(NULL, &status), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    assert_int_equal(status_of(stream), CU_STREAM_CAPTURE_STATUS_ACTIVE);
    assert_int_equal(spin(NULL, US), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    assert_ends_with(stream, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

static void *end_from_the_wrong_thread(void *stream) {
    assert_ends_with(stream, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
    return NULL;
}

static void a_capture_must_be_closed_and_self_contained(void) {
    start();
    CUevent outside = recorded_on(NULL);
    CUstream side = new_stream(0), stream = capturing(0, GLOBAL);
    OK(cuStreamWaitEvent(side, recorded_on(stream), 0));
    OK(spin(side, US));
    assert_ends_with(stream, CUDA_ERROR_STREAM_CAPTURE_UNJOINED);

    stream = capturing(0, GLOBAL);
    assert_int_equal(cuStreamWaitEvent(stream, outside, 0), CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    assert_ends_with(stream, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);

    on_another_thread(end_from_the_wrong_thread, capturing(0, GLOBAL));

    stream = capturing(0, GLOBAL);
    CUgraph graph;
    OK(cuStreamWaitEvent(side, recorded_on(stream), 0));
    assert_int_equal(cuStreamWaitEvent(side, recorded_on(capturing(0, GLOBAL)), 0),
                     CUDA_ERROR_STREAM_CAPTURE_MERGE);
    assert_int_equal(cuStreamEndCapture(side, &graph), CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
}

static void a_reset_ends_an_open_capture(void) {
    start();
    capturing(0, GLOBAL);
    OK(cuDevicePrimaryCtxReset(0));
    start();
    OK(cuEventQuery(recorded_on(NULL)));
}

static void built_nodes_can_be_extended_by_capture_and_updated(void) {
    start();
    uint64_t ns = 100;
    CUDA_KERNEL_NODE_PARAMS kernel = {.func = function_named("spin"),
                                      .gridDimX = 1,
                                      .gridDimY = 1,
                                      .gridDimZ = 1,
                                      .blockDimX = 1,
                                      .blockDimY = 1,
                                      .blockDimZ = 1,
                                      .kernelParams = (void *[]){&ns}};
    CUgraph graph;
    CUgraphNode first, beside;
    OK(cuGraphCreate(&graph, 0));
    OK(cuGraphAddKernelNode(&first, graph, NULL, 0, &kernel));
    OK(cuGraphAddKernelNode(&beside, graph, NULL, 0, &kernel));
    CUstream stream = new_stream(0);
    OK(cuStreamBeginCaptureToGraph(stream, graph, &first, NULL, 1, GLOBAL));
    OK(spin(stream, 7));
    assert_ptr_equal(end(stream), graph);

    CUgraphExec exec = instantiate(graph);
    OK(cuGraphLaunch(exec, stream));
    assert_int_equal(drain(), 107);
    ns = 900;
    OK(cuGraphExecKernelNodeSetParams(exec, beside, &kernel));
    OK(cuGraphLaunch(exec, stream));
    assert_int_equal(drain(), 900);
    OK(cuGraphExecDestroy(exec));
    REFUSED(cuGraphLaunch(exec, stream), CUDA_ERROR_INVALID_VALUE,
            "cuGraphLaunch: stale executable graph");
}

int main(void) {
    const struct sim_case cases[] = {
        CASE(a_forked_capture_runs_as_one_launch_of_its_longest_path, ""),
        CASE(timing_events_in_a_capture_show_as_nodes, ""),
        CASE(external_events_are_recorded_by_each_launch, ""),
        CASE(the_modes_decide_who_may_read_events, ""),
        CASE(queries_of_the_capture_itself_invalidate_it_in_any_mode, ""),
        CASE(a_blocking_capture_makes_the_legacy_stream_unusable, ""),
        CASE(a_capture_must_be_closed_and_self_contained, ""),
        CASE(a_reset_ends_an_open_capture, ""),
        CASE(built_nodes_can_be_extended_by_capture_and_updated, ""),
    };
    return RUN_CASES(cases);
}

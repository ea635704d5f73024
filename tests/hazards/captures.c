/* Programs that capture graphs. Each prints the number of nodes that it got. */
#include "hazards.h"

static void end_and_launch(CUstream stream) {
    CUgraph graph;
    CHECK(cuStreamEndCapture(stream, &graph));
    printf("%zu nodes\n", node_count(graph));
    CHECK(cuGraphLaunch(instantiate(graph), stream));
    CHECK(cuStreamSynchronize(stream));
}

/* Argument: the capture mode. */
SCENARIO(plain) {
    CUfunction kernel = do_some_work();
    CUstream stream = new_stream();
    CHECK(cuStreamBeginCapture(stream, (CUstreamCaptureMode)argument(0, 0)));
    spin_times(kernel, stream, 4, MS);
    end_and_launch(stream);
    spin(kernel, stream, MS);
    CHECK(cuStreamSynchronize(stream));
}

SCENARIO(before_any_launch) {
    use_device(0);
    CUfunction kernel = spin_kernel("spin");
    CUstream stream = new_stream();
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    spin_times(kernel, stream, 4, MS);
    end_and_launch(stream);
}

SCENARIO(per_thread_stream) {
    CUfunction kernel = do_some_work();
    CHECK(cuStreamBeginCapture(CU_STREAM_PER_THREAD, CU_STREAM_CAPTURE_MODE_GLOBAL));
    spin_times(kernel, CU_STREAM_PER_THREAD, 4, MS);
    end_and_launch(CU_STREAM_PER_THREAD);
}

SCENARIO(into_a_graph) {
    CUfunction kernel = do_some_work();
    CUstream stream = new_stream();
    CUgraph graph;
    CHECK(cuGraphCreate(&graph, 0));
    CHECK(cuStreamBeginCaptureToGraph(stream, graph, NULL, NULL, 0, CU_STREAM_CAPTURE_MODE_GLOBAL));
    spin_times(kernel, stream, 4, MS);
    end_and_launch(stream);
}

static void make_wait(CUstream waiter, CUstream awaited) {
    CUevent event;
    CHECK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    CHECK(cuEventRecord(event, awaited));
    CHECK(cuStreamWaitEvent(waiter, event, 0));
}

SCENARIO(joined) {
    CUfunction kernel = do_some_work();
    CUstream origin = new_stream();
    CUstream side = new_stream();
    spin(kernel, side, MS);
    CHECK(cuStreamBeginCapture(origin, CU_STREAM_CAPTURE_MODE_GLOBAL));
    spin(kernel, origin, MS);
    make_wait(side, origin);
    spin_times(kernel, side, 2, MS);
    make_wait(origin, side);
    spin(kernel, origin, MS);
    end_and_launch(origin);
    CHECK(cuCtxSynchronize());
}

SCENARIO(copies) {
    CUfunction kernel = do_some_work();
    CUstream stream = new_stream();
    CUdeviceptr device;
    void *host;
    CHECK(cuMemAlloc(&device, 4096));
    CHECK(cuMemAllocHost(&host, 4096));
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(cuMemcpyHtoDAsync(device, host, 4096, stream));
    CHECK(cuMemsetD8Async(device, 0, 4096, stream));
    spin(kernel, stream, MS);
    CHECK(cuMemcpyDtoHAsync(host, device, 4096, stream));
    end_and_launch(stream);
}

/* One capture ends, and a second end fails, while the other is still open. */
SCENARIO(overlapping) {
    CUfunction kernel = do_some_work();
    CUstream first = new_stream();
    CUstream second = new_stream();
    CUgraph graph;
    CHECK(cuStreamBeginCapture(first, CU_STREAM_CAPTURE_MODE_RELAXED));
    CHECK(cuStreamBeginCapture(second, CU_STREAM_CAPTURE_MODE_RELAXED));
    EXPECT(cuStreamBeginCapture(second, CU_STREAM_CAPTURE_MODE_RELAXED) != CUDA_SUCCESS);
    CHECK(cuStreamEndCapture(first, &graph));
    EXPECT(cuStreamEndCapture(first, &graph) != CUDA_SUCCESS);
    spin_times(kernel, second, 4, MS);
    end_and_launch(second);
}

/* The capture outlasts several of the collector's passes, with launches pending on its own stream
 * and on another. */
SCENARIO(while_the_collector_reads) {
    CUfunction kernel = do_some_work();
    CUstream stream = new_stream();
    CUstream other = new_stream();
    spin_times(kernel, stream, 5, 20 * MS);
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (int i = 0; i < 4; i++) {
        spin(kernel, stream, MS);
        spin_times(kernel, other, 5, 10 * MS);
        sleep_ms(100);
    }
    end_and_launch(stream);
    CHECK(cuCtxSynchronize());
}

static CUcontext shared_context;

static void *launch_beside(void *kernel) {
    CHECK(cuCtxSetCurrent(shared_context));
    spin_times(kernel, new_stream(), 100, 100 * US);
    return NULL;
}

/* The other thread's first launches create the library's events during the capture. */
SCENARIO(while_a_thread_launches) {
    shared_context = use_device(0);
    CUfunction kernel = do_some_work();
    CUstream stream = new_stream();
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    spin_times(kernel, stream, 2, MS);
    CHECK(pthread_join(start_thread(launch_beside, kernel), NULL));
    sleep_ms(200);
    spin_times(kernel, stream, 2, MS);
    end_and_launch(stream);
    CHECK(cuCtxSynchronize());
}

/* The program breaks its own capture, and prints what each call returns. */
SCENARIO(invalidated) {
    CUfunction kernel = do_some_work();
    CUstream stream = new_stream();
    CUgraph graph;
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    printf("%d\n", try_spin(kernel, stream, MS));
    printf("%d\n", cuStreamQuery(stream));
    printf("%d\n", try_spin(kernel, stream, MS));
    printf("%d\n", cuStreamEndCapture(stream, &graph));
    printf("%d\n", try_spin(kernel, stream, MS));
    printf("%d\n", cuStreamSynchronize(stream));
}

SCENARIO(left_open) {
    CUfunction kernel = do_some_work();
    CUstream stream = new_stream();
    spin(kernel, stream, 50 * MS);
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    spin(kernel, stream, MS);
}

/* A little of everything, with all that the program can see of it on stdout. */
#include "hazards.h"

#include <errno.h>

#define SHOW(call) (errno = EDOM, show(#call, (call)))
#define MARK(call) SHOW(((call), CUDA_SUCCESS))

/* The library makes this call too, so a failure that was meant for it may land here. */
#define SHARED(call) CHECK((call) != CUDA_SUCCESS && (call) != CUDA_SUCCESS)

static void show(const char *call, CUresult result) {
    int error = errno;
    CUcontext current;
    SHARED(cuCtxGetCurrent(&current));
    static CUcontext first;
    first = first ? first : current;
    printf("%s: %d, errno %d, in %s context\n", call, result, error,
           current == first ? "the first" : "another");
}

static CUcontext primary;

static void *work_on_a_thread(void *kernel) {
    SHARED(cuCtxSetCurrent(primary));
    MARK(gputime_begin("thread"));
    SHOW(try_spin(kernel, CU_STREAM_PER_THREAD, MS));
    SHOW(cuStreamSynchronize(CU_STREAM_PER_THREAD));
    MARK(gputime_end());
    return NULL;
}

static CUgraphExec capture(CUfunction kernel, CUstream stream) {
    CUgraph graph;
    SHOW(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    SHOW(try_spin(kernel, stream, MS));
    SHOW(cuStreamEndCapture(stream, &graph));
    size_t nodes;
    SHARED(cuGraphGetNodes(graph, NULL, &nodes));
    printf("%zu nodes\n", nodes);
    return instantiate(graph);
}

static void copy_there_and_back(void) {
    char text[16] = "copied";
    CUdeviceptr memory;
    SHOW(cuMemAlloc(&memory, sizeof text));
    SHOW(cuMemcpyHtoD(memory, text, sizeof text));
    memset(text, 0, sizeof text);
    SHOW(cuMemcpyDtoH(text, memory, sizeof text));
    SHOW(cuMemFree(memory));
    puts(text);
}

SCENARIO(tour) {
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&primary, 0));
    SHARED(cuCtxSetCurrent(primary));
    CUfunction kernel = spin_kernel("_Z4spinm");
    CUstream stream = new_stream();
    CUgraphExec graph = capture(kernel, stream);

    /* The library has to enter the stream's context, and must come back. */
    CUcontext second = new_context(0);
    SHOW(cuGraphLaunch(graph, stream));
    SHOW(try_spin(spin_kernel("spin_second"), NULL, MS));
    SHOW(cuCtxSynchronize());
    SHOW(cuCtxDestroy(second));

    for (int step = 0; step < 2; step++) {
        MARK(gputime_step());
        MARK(gputime_begin("step"));
        SHOW(try_spin(kernel, stream, MS));
        SHOW(cuStreamSynchronize(stream));
        MARK(gputime_end());
    }
    capture(kernel, stream);
    copy_there_and_back();
    CHECK(pthread_join(start_thread(work_on_a_thread, kernel), NULL));
    SHOW(cuDevicePrimaryCtxRelease(0));
    exit(7);
}

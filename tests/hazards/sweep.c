/* A little of everything, with all that the program can see of it on stdout. */
#include <stdbool.h>
#include <stdlib.h>

/* gputime.h gives the library the program's own calloc. */
static bool heap_is_full;
static void *scarce_calloc(size_t count, size_t size) {
    return heap_is_full ? NULL : calloc(count, size);
}
#define calloc scarce_calloc

#include "hazards.h"

#include <errno.h>
#include <nvtx3/nvToolsExt.h>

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

static CUfunction start_cuda(void) {
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&primary, 0));
    SHARED(cuCtxSetCurrent(primary));
    return spin_kernel("_Z4spinm");
}

SCENARIO(tour) {
    CUfunction kernel = start_cuda();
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
#ifdef __SANITIZE_THREAD__
    signal(SIGTERM,
           SIG_IGN); /* the sanitizer answers ahead of the library, and shows its handler */
#else
    SHOW(signal(SIGTERM, SIG_IGN) != SIG_DFL);
#endif
    SHOW(signal(SIGTERM, SIG_DFL) != SIG_IGN);
    SHOW(dup2(dup(STDERR_FILENO), STDERR_FILENO) != STDERR_FILENO);
    SHOW(setenv("MASTER_PORT", "29500", 1));
    CHECK(pthread_join(start_thread(work_on_a_thread, kernel), NULL));
    SHOW(cuDevicePrimaryCtxRelease(0));
    exit(7);
}

static void time_one_launch(gputime_timer *timer, CUfunction kernel, CUstream stream) {
    struct gputime_reading reading;
    SHOW(gputime_timer_start_on(timer, stream, GPUTIME_CURRENT_DEVICE));
    SHOW(try_spin(kernel, stream, MS));
    SHOW(gputime_timer_read(timer, 0, &reading));
    SHOW(gputime_timer_stop(timer));
    SHOW(gputime_timer_read(timer, 0, &reading));
    EXPECT(reading.gpu == GPUTIME_UNMEASURED || (reading.gpu > 0.999e-3 && reading.gpu < 1));
}

/* What a program asks of the library itself: timers, a tracker, NVTX and the controls. */
SCENARIO(instrumented) {
    CUfunction kernel = start_cuda();
    CUstream stream = new_stream();
    gputime_timer *timer;
    gputime_group *group;
    gputime_tracker *tracker;
    SHOW(gputime_timer_new(&timer, "lone", GPUTIME_SYNC));
    SHOW(gputime_group_new(&group, 0));
    SHOW(gputime_tracker_new(&tracker, NULL, GPUTIME_TRAIN, 2, 0));
    MARK(gputime_reset());

    MARK(nvtxRangePushA("range"));
    SHOW(gputime_tracker_mark(tracker, GPUTIME_MARK_ITER, 0));
    time_one_launch(timer, kernel, stream);
    SHOW(gputime_tracker_mark(tracker, GPUTIME_MARK_ITER, 8));
    MARK(nvtxRangePop());

    /* The timer has to enter the stream's context, and must come back. */
    CUcontext second = new_context(0);
    gputime_timer *member = gputime_group_timer(group, "member");
    SHOW(gputime_timer_start_on(member, stream, GPUTIME_CURRENT_DEVICE));
    SHOW(gputime_timer_stop(member));
    char line[200];
    SHOW(gputime_group_line(group, NULL, 1, GPUTIME_MEMORY, NULL, line, sizeof line));
    SHOW(cuCtxDestroy(second));

    MARK(gputime_pause());
    MARK(gputime_resume());
    MARK(gputime_print());
    MARK(gputime_timer_free(timer));
    MARK(gputime_group_free(group));
    MARK(gputime_tracker_free(tracker));
    SHOW(cuDevicePrimaryCtxRelease(0));
    exit(7);
}

SCENARIO(full_heap) {
    CUfunction kernel = start_cuda();
    gputime_timer *timer;
    gputime_group *group;
    gputime_group *no_group;
    gputime_tracker *tracker;
    CHECK(gputime_group_new(&group, 0));
    heap_is_full = true;
    EXPECT(gputime_timer_new(&timer, "lone", 0) == GPUTIME_NO_MEMORY && !timer);
    EXPECT(gputime_group_new(&no_group, 0) == GPUTIME_NO_MEMORY && !no_group);
    EXPECT(gputime_tracker_new(&tracker, NULL, GPUTIME_TRAIN, 0, 0) == GPUTIME_NO_MEMORY);
    EXPECT(!tracker && !gputime_group_timer(group, "member"));
    CHECK(gputime_timer_start(timer) || gputime_timer_stop(timer));
    CHECK(gputime_tracker_mark(tracker, GPUTIME_MARK_ITER, 0));
    heap_is_full = false;
    time_one_launch(gputime_group_timer(group, "member"), kernel, NULL);
}

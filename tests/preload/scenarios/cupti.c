/* Programs for the CUPTI back end. */
#include "scenario.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static void launch_many(const char *name, CUstream stream, uint64_t count, uint64_t ns) {
    CUfunction kernel = spin_kernel(name);
    for (uint64_t i = 0; i < count; i++) {
        spin(kernel, stream, ns);
    }
}

/* COUNT launches of 2 us in each of two regions. */
SCENARIO(regions) {
    use_device(0);
    CUstream stream = new_stream();
    gputime_begin("first");
    launch_many("spin_first", stream, argument(0, 100), 2 * US);
    gputime_end();
    gputime_begin("second");
    launch_many("spin_second", stream, argument(0, 100), 2 * US);
    gputime_end();
    CHECK(cuStreamSynchronize(stream));
}

SCENARIO(copies) {
    static char pageable[4096];
    CUdeviceptr near, far;
    CUcontext second = use_device(1);
    CHECK(cuMemAlloc(&far, 1 << 20));
    CUcontext first = use_device(0);
    CHECK(cuMemAlloc(&near, 1 << 20));
    CUstream stream = new_stream();
    CUdeviceptr to[] = {near, near + 100000}, from[] = {near + 200000, near + 300000};
    size_t sizes[] = {50000, 70000}, start = 0;
    CUmemcpyAttributes order = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    CHECK(cuMemcpyBatchAsync(to, from, sizes, 2, &order, &start, 1, stream));
    CHECK(cuMemsetD8Async(near, 0, 1 << 20, stream));
    CHECK(cuMemcpyPeerAsync(far, second, near, first, 1 << 19, stream));
    CHECK(cuMemcpyHtoD(near, pageable, sizeof pageable));
    CHECK(cuMemcpyDtoH(pageable, near, sizeof pageable));
    CHECK(cuMemsetD8Async(near, 0, 0, stream));
    CHECK(cuCtxSynchronize());
}

/* LAUNCHES of a graph of NODES small kernels and a large one. */
SCENARIO(graph) {
    use_device(0);
    CUstream stream = new_stream();
    CUgraph graph;
    CUgraphExec exec;
    CUfunction small = spin_kernel("_Z10spin_smallm"), large = spin_kernel("spin_large");
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (uint64_t i = 0; i < argument(1, 3); i++) {
        spin(small, stream, 3 * US);
    }
    spin(large, stream, 100 * US);
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    for (uint64_t i = 0; i < argument(0, 10); i++) {
        gputime_step();
        CHECK(cuGraphLaunch(exec, stream));
        /* The collector sees some of the graph's kernels end before the others. */
        gpusim_spend(5 * US);
        usleep(8000);
        CHECK(cuStreamSynchronize(stream));
    }
    spin(large, stream, 7 * US);
    CHECK(cuStreamSynchronize(stream));
}

SCENARIO(endless) {
    use_device(0);
    launch_many("spin_ends", NULL, 5, 2 * US);
    launch_many("spin_endless", NULL, 1, GPUSIM_FOREVER);
    gpusim_spend(MS);
    if (argument(0, 0)) {
        gpusim_write_ledger();
        raise(SIGTERM);
    }
}

/* 100 rounds of 100 launches, with time for the collector to read each. */
SCENARIO(rounds) {
    use_device(0);
    for (int round = 0; round < 100; round++) {
        launch_many("spin", NULL, 100, 20 * US);
        CHECK(cuCtxSynchronize());
        usleep(20000);
    }
}

SCENARIO(reset) {
    for (int round = 0; round < 2; round++) {
        use_device(0);
        launch_many("spin", NULL, 10, 2 * US);
        CHECK(cuCtxSynchronize());
        CHECK(cuDevicePrimaryCtxReset(0));
    }
}

SCENARIO(fork) {
    use_device(0);
    launch_many("spin", NULL, 10, 2 * US);
    pid_t child = fork();
    if (child == 0) {
        exit(0);
    }
    int status = 1;
    waitpid(child, &status, 0);
    CHECK(status);
    CHECK(cuCtxSynchronize());
}

static void *launch_on_own_stream(void *unused) {
    use_device(0);
    launch_many("spin", CU_STREAM_PER_THREAD, 2000, 2 * US);
    CHECK(cuStreamSynchronize(CU_STREAM_PER_THREAD));
    return unused;
}

SCENARIO(threads) {
    pthread_t threads[4];
    use_device(0);
    launch_many("spin", NULL, 1, 2 * US);
    for (size_t i = 0; i < 4; i++) {
        CHECK(pthread_create(&threads[i], NULL, launch_on_own_stream, NULL));
    }
    for (size_t i = 0; i < 4; i++) {
        CHECK(pthread_join(threads[i], NULL));
    }
}

/* Work that CUPTI can't hand back, since all of it is behind a long kernel. */
SCENARIO(flood) {
    use_device(0);
    launch_many("spin", NULL, 1, SECOND);
    launch_many("spin", NULL, argument(0, 0), US);
    CHECK(cuCtxSynchronize());
}

/* Runs a function of LIBRARY, before any launch or after EARLIER of them, that profiles 7 more.
 * A fourth argument builds a graph first. */
SCENARIO(client) {
    use_device(0);
    void *library = dlopen(text_argument(0), RTLD_NOW | RTLD_LOCAL);
    CHECK(library == NULL);
    void (*start)(void) = (void (*)(void))dlsym(library, "client_start");
    int (*stop)(void) = (int (*)(void))dlsym(library, "client_stop");
    launch_many("spin_before", NULL, argument(1, 0), 2 * US);
    if (argument(3, 0)) {
        CUgraph graph;
        CUgraphExec exec;
        CHECK(cuGraphCreate(&graph, 0));
        CHECK(cuGraphInstantiate(&exec, graph, 0));
    }
    gpusim_spend(argument(2, MS));
    start();
    launch_many("spin_during", NULL, 7, 20 * US);
    CHECK(cuCtxSynchronize());
    /* A flush by the profiler would show as a record before the client's own. */
    usleep(100000);
    printf("%d records\n", stop());
    launch_many("spin_after", NULL, 3, 20 * US);
    CHECK(cuCtxSynchronize());
}

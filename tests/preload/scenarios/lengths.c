/* Work whose length is easy to get wrong. */
#include "scenario.h"
#include <pthread.h>
#include <unistd.h>

/* Arguments: launches, their length, the CPU's pause before each. */
SCENARIO(idle_stream) {
    use_device(0);
    CUfunction kernel = spin_kernel("spin");
    for (uint64_t i = 0; i < argument(0, 100); i++) {
        gpusim_spend(argument(2, 100 * US));
        spin(kernel, NULL, argument(1, 5 * US));
    }
    CHECK(cuCtxSynchronize());
}

SCENARIO(three_days) {
    use_device(0);
    CUfunction early = spin_kernel("spin_early");
    CUfunction late = spin_kernel("spin_late");
    for (int i = 0; i < 20; i++) {
        spin(i < 10 ? early : late, NULL, 12340);
        gpusim_spend(i == 9 ? SECOND * 3 * 24 * 3600 : MS);
    }
}

/* The real pauses let the collector look while the queue is deep, as it would in life. */
SCENARIO(never_draining) {
    use_device(0);
    CUfunction kernel = spin_kernel("spin");
    for (uint64_t i = 0; i < argument(0, 20000); i++) {
        spin(kernel, NULL, argument(1, MS));
        if (i % 512 == 0) {
            usleep(2000);
        }
    }
    CHECK(cuCtxSynchronize());
}

/* Every tenth launch call loses its core for 3 ms, after the work was handed over. */
SCENARIO(preempted) {
    use_device(0);
    CUfunction kernel = spin_kernel("spin");
    for (int i = 1; i <= 500; i++) {
        struct gpusim_script script = {.cpu_ns = 5 * US, .gpu_ns = 40 * US};
        if (i % 10 == 0) {
            script.cpu_ns += script.handover_ns = 3 * MS;
        }
        gpusim_script_next(&script);
        spin(kernel, NULL, 0);
        gpusim_spend(100 * US);
    }
}

struct shared {
    CUcontext context;
    CUfunction kernel;
    CUstream stream;
};

static void *launch_many(void *argument) {
    const struct shared *shared = argument;
    CHECK(cuCtxSetCurrent(shared->context));
    for (int i = 0; i < 2000; i++) {
        spin(shared->kernel, shared->stream, 50 * US);
    }
    return NULL;
}

SCENARIO(two_threads_one_stream) {
    struct shared shared = {use_device(0), NULL, NULL};
    shared.kernel = spin_kernel("spin");
    shared.stream = new_stream();
    pthread_t other;
    CHECK(pthread_create(&other, NULL, launch_many, &shared));
    launch_many(&shared);
    CHECK(pthread_join(other, NULL));
    CHECK(cuCtxSynchronize());
}

/* Busy for 0 to 15 ms and 20 to 21 ms. */
SCENARIO(overlap) {
    use_device(0);
    CUfunction kernel = spin_kernel("spin");
    CUstream first = new_stream();
    CUstream second = new_stream();
    spin(kernel, first, 10 * MS);
    gpusim_spend(5 * MS);
    spin(kernel, second, 10 * MS);
    gpusim_spend(15 * MS);
    spin(kernel, first, MS);
    CHECK(cuCtxSynchronize());
}

/* One long kernel stays unread while far more short ones pass than the timeline can hold. */
SCENARIO(long_beside_short) {
    use_device(0);
    CUfunction kernel = spin_kernel("spin");
    CUstream slow = new_stream();
    CUstream quick = new_stream();
    spin(kernel, slow, SECOND);
    for (int i = 0; i < 5000; i++) {
        spin(kernel, quick, 10 * US);
        gpusim_spend(100 * US);
    }
    usleep(200 * 1000);
    CHECK(cuCtxSynchronize());
}

SCENARIO(graph) {
    use_device(0);
    CUfunction kernel = spin_kernel("spin");
    CUstream stream = new_stream();
    CUgraph graph;
    CUgraphExec executable;
    gputime_begin("setup");
    gputime_begin("capture");
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (int i = 0; i < 3; i++) {
        spin(kernel, stream, MS);
    }
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiateWithFlags(&executable, graph, 0));
    gputime_end();
    gputime_end();
    for (int i = 0; i < 4; i++) {
        GPUTIME_SCOPE("replay");
        CHECK(cuGraphLaunch(executable, stream));
    }
    CHECK(cuStreamSynchronize(stream));
}

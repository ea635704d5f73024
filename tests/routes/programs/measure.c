/* Work spread over threads, streams, contexts and devices. */
#include "scenario.h"

#include <pthread.h>

#define STREAMS 3

struct worker {
    pthread_t thread;
    CUcontext context;
    uint64_t number;
};

static pthread_barrier_t all_launched;

/* Launches 20 kernels of (number + 1) * 100 us on each of three streams. */
static void *work(void *data) {
    const struct worker *worker = data;
    char name[32];
    snprintf(name, sizeof name, "spin_%d", (int)worker->number);
    CHECK(cuCtxSetCurrent(worker->context));
    CUfunction kernel = spin_kernel(name);
    CUstream streams[STREAMS] = {new_stream(), new_stream(), CU_STREAM_PER_THREAD};
    for (int i = 0; i < 20 * STREAMS; i++) {
        spin(kernel, streams[i % STREAMS], (worker->number + 1) * 100 * US);
    }
    pthread_barrier_wait(&all_launched);
    return NULL;
}

/* Arguments: devices, contexts on each, threads in each context. */
SCENARIO(spread) {
    static struct worker workers[64];
    uint64_t count = 0;
    uint64_t total = argument(0, 1) * argument(1, 1) * argument(2, 1);
    CHECK(pthread_barrier_init(&all_launched, NULL, (unsigned)total));
    for (int device = 0; device < (int)argument(0, 1); device++) {
        CUcontext context = use_device(device);
        for (uint64_t i = 0; i < argument(1, 1); i++) {
            CHECK(i > 0 && cuCtxCreate(&context, NULL, 0, device));
            for (uint64_t j = 0; j < argument(2, 1); j++, count++) {
                workers[count] = (struct worker){.context = context, .number = count};
                CHECK(pthread_create(&workers[count].thread, NULL, work, &workers[count]));
            }
        }
    }
    for (uint64_t i = 0; i < count; i++) {
        CHECK(pthread_join(workers[i].thread, NULL));
    }
    for (uint64_t i = 0; i < count; i++) {
        CHECK(cuCtxSynchronize_v2(workers[i].context));
    }
}

/* Each thread ends with its kernels still queued, before the next one starts. */
SCENARIO(short_lived_threads) {
    CUcontext context = use_device(0);
    CHECK(pthread_barrier_init(&all_launched, NULL, 1));
    for (uint64_t i = 0; i < 8; i++) {
        struct worker worker = {.context = context, .number = i};
        CHECK(pthread_create(&worker.thread, NULL, work, &worker));
        CHECK(pthread_join(worker.thread, NULL));
    }
    CHECK(cuCtxSynchronize());
}

/* Each argument is the length in ns of a kernel, and of the region that waits for it. */
SCENARIO(lengths) {
    use_device(0);
    CUfunction kernel = spin_kernel("spin");
    for (int i = 0; text_argument(i); i++) {
        gputime_begin("one");
        spin(kernel, NULL, argument(i, 0));
        CHECK(cuCtxSynchronize());
        gputime_end();
    }
}

/* Prints how long it takes to queue that many kernels of 1 ms behind one of an hour. */
SCENARIO(behind_an_hour) {
    use_device(0);
    CUfunction kernel = spin_kernel("spin");
    uint64_t start_ns = gpusim_now();
    spin(kernel, NULL, 3600 * SECOND);
    for (uint64_t i = 0; i < argument(0, 1); i++) {
        spin(kernel, NULL, MS);
    }
    printf("%llu\n", (unsigned long long)(gpusim_now() - start_ns));
    CHECK(cuCtxSynchronize());
}

/* Each argument names a kernel; the nth runs for n ms, with no marker anywhere. */
SCENARIO(named) {
    use_device(0);
    for (int i = 0; text_argument(i); i++) {
        spin(spin_kernel(text_argument(i)), NULL, (uint64_t)(i + 1) * MS);
    }
    CHECK(cuCtxSynchronize());
}

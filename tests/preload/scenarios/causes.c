/* Loops that each have one fault; an argument of 0 gives the same loop without it. */
#include "scenario.h"
#include <pthread.h>
#include <stdbool.h>
#include <unistd.h>

#define ROUNDS 200

static CUfunction start(void) {
    use_device(0);
    return spin_kernel("spin_compute");
}

static bool faulty(void) {
    return argument(0, 1);
}

SCENARIO(long_queue) {
    CUfunction kernel = start();
    for (int i = 0; i < 3; i++) {
        spin(kernel, NULL, 10 * SECOND);
    }
    CHECK(cuCtxSynchronize());
}

SCENARIO(cpu_work) {
    CUfunction kernel = start();
    for (int i = 0; i < ROUNDS; i++) {
        GPUTIME_SCOPE("step");
        gputime_begin("load");
        gpusim_spend(faulty() ? 5 * MS : 500 * US);
        gputime_end();
        spin(kernel, NULL, MS);
    }
    CHECK(cuCtxSynchronize());
}

SCENARIO(pauses) {
    CUfunction kernel = start();
    for (int i = 0; i < 11; i++) {
        gpusim_spend(5 * MS);
        spin(kernel, NULL, MS);
        gpusim_spend(3 * MS);
        gputime_pause();
        gpusim_spend(SECOND);
        gputime_resume();
    }
}

SCENARIO(launches) {
    CUfunction kernel = start();
    for (int i = 0; i < 10 * ROUNDS; i++) {
        spin(kernel, NULL, argument(1, faulty() ? 2 * US : 100 * US));
    }
    CHECK(cuCtxSynchronize());
}

SCENARIO(resume_behind_work) {
    CUfunction kernel = start();
    gputime_pause();
    spin(kernel, NULL, SECOND);
    gputime_resume();
    for (int i = 0; i < 5; i++) {
        spin(kernel, NULL, 10 * MS);
        CHECK(cuCtxSynchronize());
    }
}

SCENARIO(syncs) {
    CUfunction kernel = start();
    CUdeviceptr loss;
    float value;
    CHECK(cuMemAlloc(&loss, sizeof value));
    for (int i = 0; i < ROUNDS; i++) {
        spin(kernel, NULL, 300 * US);
        if (faulty()) {
            GPUTIME_SCOPE("item");
            CHECK(cuMemcpyDtoH(&value, loss, sizeof value));
        }
        gpusim_spend(200 * US);
    }
    CHECK(cuCtxSynchronize());
}

/* Each round moves 10 MB, in line with the kernel or beside it. */
SCENARIO(copies) {
    CUfunction kernel = start();
    CUstream compute = new_stream();
    CUstream transfer = faulty() ? compute : new_stream();
    const size_t bytes = 10000000;
    void *host;
    CUdeviceptr device;
    CHECK(cuMemAllocHost(&host, bytes));
    CHECK(cuMemAlloc(&device, bytes));
    for (int i = 0; i < 10; i++) {
        CHECK(cuMemcpyHtoDAsync(device, host, bytes, transfer));
        spin(kernel, compute, MS);
    }
    CHECK(cuCtxSynchronize());
}

SCENARIO(devices_in_turn) {
    CUcontext contexts[2];
    CUfunction kernels[2];
    for (int i = 0; i < 2; i++) {
        contexts[i] = use_device(i);
        kernels[i] = spin_kernel("spin_compute");
    }
    for (int i = 0; i < 10 * ROUNDS; i++) {
        gputime_step();
        int device = i == 0 || argument(0, 1) ? 1 - i % 2 : 0;
        CHECK(cuCtxSetCurrent(contexts[device]));
        GPUTIME_SCOPE("step");
        spin(kernels[device], NULL, 5 * US);
        gpusim_spend(60 * US);
    }
}

SCENARIO(collectives) {
    CUfunction kernel = start();
    CUfunction all_reduce = spin_kernel("ncclDevKernel_AllReduce_spin");
    CUstream compute = new_stream();
    CUstream network = faulty() ? compute : new_stream();
    for (int i = 0; i < ROUNDS; i++) {
        spin(kernel, compute, MS);
        spin(all_reduce, network, 800 * US);
    }
    CHECK(cuCtxSynchronize());
}

/* The GPU has nothing to do while the driver pins memory. */
SCENARIO(pinning) {
    CUfunction kernel = start();
    for (int i = 0; i < 20; i++) {
        void *host;
        CHECK(cuMemAllocHost(&host, 4096));
        spin(kernel, NULL, MS);
        CHECK(cuMemFreeHost(host));
    }
}

SCENARIO(host_copy) {
    const size_t bytes = 10000000;
    void *from;
    void *to;
    use_device(0);
    CHECK(cuMemAllocHost(&from, bytes));
    CHECK(cuMemAllocHost(&to, bytes));
    CHECK(cuMemcpyAsync((CUdeviceptr)to, (CUdeviceptr)from, bytes, new_stream()));
}

SCENARIO(polling) {
    CUfunction kernel = start();
    CUstream stream = new_stream();
    for (int i = 0; i < 5; i++) {
        GPUTIME_SCOPE("step");
        spin(kernel, stream, 10 * MS);
        while (cuStreamQuery(stream) == CUDA_ERROR_NOT_READY) {
            gpusim_spend(100 * US);
        }
    }
}

/* The kernel ends 1 ms into "first"; the next is launched 2 ms after "second" has ended. */
SCENARIO(split_gap) {
    CUfunction kernel = start();
    spin(kernel, NULL, MS);
    gputime_begin("outer");
    gputime_begin("first");
    gpusim_spend(4 * MS);
    gputime_end();
    gpusim_spend(MS);
    gputime_begin("second");
    gpusim_spend(5 * MS);
    gputime_end();
    gputime_end();
    gpusim_spend(2 * MS);
    spin(kernel, NULL, MS);
    CHECK(cuCtxSynchronize());
}

static void *leave_soon(void *unused) {
    (void)unused;
    usleep(700000);
    _exit(0);
}

SCENARIO(stuck_before_reset) {
    pthread_t thread;
    use_device(1);
    spin(spin_kernel("spin_stuck"), NULL, GPUSIM_FOREVER);
    gputime_reset();
    CHECK(pthread_create(&thread, NULL, leave_soon, NULL));
    CHECK(cuCtxSynchronize());
}

SCENARIO(reset_with_a_queue) {
    CUfunction kernel = start();
    CUstream stream = new_stream();
    for (int i = 0; i < 20; i++) {
        gputime_step();
        gpusim_spend(MS);
        spin(kernel, stream, 10 * MS);
        spin(kernel, NULL, MS);
    }
    CHECK(cuCtxSynchronize());
}

SCENARIO(unmarked) {
    use_device(0);
    CUfunction first = spin_kernel("spin_first");
    CUfunction last = spin_kernel("spin_last");
    for (int i = 0; i < 10; i++) {
        spin(first, NULL, MS);
        spin(last, NULL, MS);
        gpusim_spend(7 * MS);
    }
}

/* More regions pass during one gap than the history holds. */
SCENARIO(forgotten_gap) {
    CUfunction kernel = start();
    spin(kernel, NULL, 0);
    for (int i = 0; i < 100000; i++) {
        GPUTIME_SCOPE("sample");
        gpusim_spend(US);
    }
    spin(kernel, NULL, MS);
    CHECK(cuCtxSynchronize());
}

static CUcontext context;

static void *backward(void *kernel) {
    CHECK(cuCtxSetCurrent(context));
    gpusim_spend(3 * MS);
    spin(kernel, NULL, MS);
    gputime_begin("nccl:all_reduce");
    spin(kernel, NULL, 2 * MS);
    gputime_end();
    return NULL;
}

static void *evaluate(void *kernel) {
    CHECK(cuCtxSetCurrent(context));
    GPUTIME_SCOPE("evaluate");
    spin(kernel, NULL, 500 * MS);
    CHECK(cuCtxSynchronize());
    return NULL;
}

SCENARIO(reset_during_wait) {
    context = use_device(0);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, evaluate, spin_kernel("spin_compute")));
    usleep(250000);
    gputime_reset();
    CHECK(pthread_join(thread, NULL));
}

SCENARIO(backward_thread) {
    context = use_device(0);
    CUfunction kernel = spin_kernel("spin_compute");
    pthread_t thread;
    spin(kernel, NULL, MS);
    gputime_begin("backward");
    CHECK(pthread_create(&thread, NULL, backward, kernel));
    CHECK(pthread_join(thread, NULL));
    gputime_end();
    CHECK(cuCtxSynchronize());
}

/* A model in two stages. The CPU does nothing but wait. Argument: synchronisations per stage. */
SCENARIO(two_stages) {
    CUcontext contexts[2];
    CUfunction kernels[2];
    for (int device = 0; device < 2; device++) {
        contexts[device] = use_device(device);
        kernels[device] = spin_kernel(device ? "spin_second" : "spin_first");
    }
    for (int turn = 0; turn < 40; turn++) {
        CHECK(cuCtxSetCurrent(contexts[turn % 2]));
        for (uint64_t i = 0; i < argument(0, 1); i++) {
            spin(kernels[turn % 2], NULL, 5 * MS);
            CHECK(cuStreamSynchronize(NULL));
        }
    }
}

SCENARIO(devices_together) {
    const uint64_t lengths_ns[] = {MS, 3 * MS};
    for (int device = 0; device < 2; device++) {
        use_device(device);
        spin(spin_kernel(device ? "spin_second" : "spin_first"), NULL, lengths_ns[device]);
    }
    for (int device = 0; device < 2; device++) {
        use_device(device);
        CHECK(cuStreamSynchronize(NULL));
    }
}

/* One kernel outlasts the process, while short ones come and go on another stream. */
SCENARIO(beside_an_endless_kernel) {
    use_device(0);
    spin(spin_kernel("spin_endless"), new_stream(), GPUSIM_FOREVER);
    CUfunction kernel = spin_kernel("spin");
    CUstream stream = new_stream();
    for (uint64_t i = 0; i < argument(0, 100); i++) {
        gpusim_spend(3 * MS);
        spin(kernel, stream, 100 * US);
        CHECK(cuStreamSynchronize(stream));
    }
}

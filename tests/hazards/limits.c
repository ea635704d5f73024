/* Programs that go past the library's limits, and one of usual size. For the simulator only. */
#include "hazards.h"

static CUcontext context;
static CUmodule module;
static pthread_barrier_t barrier;

static void begin(void) {
    context = use_device(0);
    CHECK(cuModuleLoadData(&module, "the simulator's modules have every name"));
}

/* Valid until this thread asks again. */
static const char *name_of(const char *stem, uint64_t number, size_t length) {
    static _Thread_local char name[1 << 16];
    size_t used = (size_t)sprintf(name, "%s_%lu_", stem, (unsigned long)number);
    length = length > used ? length : used;
    memset(name + used, 'x', length - used);
    name[length] = '\0';
    return name;
}

static CUfunction kernel_of(uint64_t number, size_t length) {
    CUfunction kernel;
    CHECK(cuModuleGetFunction(&kernel, module, name_of("spin", number, length)));
    return kernel;
}

/* Argument: launches. The virtual clock stands still until the end, so none finishes before. */
SCENARIO(unsynchronised) {
    begin();
    gputime_begin("all");
    spin_times(kernel_of(0, 0), NULL, argument(0, 0), US);
    CHECK(cuCtxSynchronize());
    gputime_end();
}

/* Argument: regions. Each lasts 1 us, and every thousandth has a launch. */
SCENARIO(region_names) {
    begin();
    CUfunction kernel = kernel_of(0, 0);
    gputime_begin("all");
    for (uint64_t i = 0; i < argument(0, 0); i++) {
        gputime_begin(name_of("request", i, 0));
        spin_times(kernel, NULL, i % 1000 == 0, US);
        gpusim_spend(US);
        gputime_end();
    }
    gputime_end();
}

/* Arguments: kernels, and the length of their names. */
SCENARIO(kernel_names) {
    begin();
    gputime_begin("all");
    for (uint64_t i = 0; i < argument(0, 0); i++) {
        spin(kernel_of(i, argument(1, 0)), NULL, US);
        CHECK(cuCtxSynchronize());
    }
    gputime_end();
}

/* Argument: depth. There is a launch at each level, and one in "after". */
SCENARIO(deep) {
    begin();
    CUfunction kernel = kernel_of(0, 0);
    for (uint64_t i = 0; i < argument(0, 0); i++) {
        gputime_begin("level");
        spin(kernel, NULL, US);
    }
    for (uint64_t i = 0; i < argument(0, 0); i++) {
        gputime_end();
    }
    gputime_begin("after");
    spin(kernel, NULL, US);
    gputime_end();
    CHECK(cuCtxSynchronize());
}

static void *launch_once(void *kernel) {
    CHECK(cuCtxSetCurrent(context));
    gputime_begin("worker");
    spin(kernel, NULL, US);
    CHECK(cuCtxSynchronize());
    gputime_end();
    pthread_barrier_wait(&barrier);
    return NULL;
}

static void run_together(void *(*run)(void *), void *data, uint64_t count) {
    static pthread_t threads[2048];
    pthread_attr_t small;
    CHECK(pthread_attr_init(&small));
    CHECK(pthread_attr_setstacksize(&small, 1 << 19));
    CHECK(pthread_barrier_init(&barrier, NULL, (unsigned)count));
    for (uint64_t i = 0; i < count; i++) {
        CHECK(pthread_create(&threads[i], &small, run, data));
    }
    for (uint64_t i = 0; i < count; i++) {
        CHECK(pthread_join(threads[i], NULL));
    }
    CHECK(pthread_barrier_destroy(&barrier));
}

/* Arguments: rounds, and the threads that are alive together in each. */
SCENARIO(threads) {
    begin();
    CUfunction kernel = kernel_of(0, 0);
    for (uint64_t i = 0; i < argument(0, 0); i++) {
        run_together(launch_once, kernel, argument(1, 0));
    }
}

static CUfunction usual_kernels[500];

static void *train(void *unused) {
    CHECK(cuCtxSetCurrent(context));
    CUstream stream = new_stream();
    for (uint64_t step = 0; step < 10; step++) {
        for (uint64_t region = 0; region < 200; region++) {
            gputime_begin(name_of("layer", region, 40));
            spin(usual_kernels[(region * 5 + step % 5) % 500], stream, (10 + step * 3) * US);
            gpusim_spend((5 + step * 2) * US);
            gputime_end();
        }
        CHECK(cuStreamSynchronize(stream));
    }
    pthread_barrier_wait(&barrier);
    return unused;
}

/* 8 threads, 200 regions, and 500 kernels of which every tenth has a name of 5,000 characters. */
SCENARIO(usual) {
    begin();
    for (uint64_t i = 0; i < 500; i++) {
        usual_kernels[i] = kernel_of(i, i % 10 ? 300 : 5000);
    }
    run_together(train, NULL, 8);
}

/* Lengths in many powers of two, each of which takes a histogram's memory. */
static uint64_t scattered_ns(uint64_t i) {
    return UINT64_C(100) << (i % 20);
}

/* Every limit at once. Argument: the length of the names. */
SCENARIO(everything) {
    enum {
        KERNELS = 40000,
        REGIONS = 9000
    };
    static CUfunction kernels[KERNELS];
    begin();
    for (uint64_t i = 0; i < KERNELS; i++) {
        kernels[i] = kernel_of(i, argument(0, 0));
    }
    run_together(launch_once, kernels[0], 1100);
    for (uint64_t i = 0; i < 30000; i++) {
        gputime_begin(name_of("region", i / 30, argument(0, 0) / 8));
        gpusim_spend(UINT64_C(16) << (i % 30));
        gputime_end();
    }
    for (uint64_t round = 0; round < 8; round++) {
        for (uint64_t i = 0; i < REGIONS; i++) {
            gputime_step();
            gputime_begin(name_of("region", i, argument(0, 0) / 8));
            spin(kernels[(i + round * 100) % 8000], NULL, scattered_ns(i + round));
            if (round > 0) {
                gputime_begin("inner");
            }
            CHECK(round % 2 ? cuCtxSynchronize() : cuStreamSynchronize(NULL));
            if (round > 0) {
                gputime_end();
            }
            gputime_end();
        }
    }
    for (uint64_t i = 0; i < 100000; i++) {
        spin(kernels[i % KERNELS], NULL, US);
    }
    CHECK(cuCtxSynchronize());
}

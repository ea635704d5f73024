/* Programs for the command's tests. JOB_* variables steer them, so that mpirun can start them all
 * with one command line. */
#include "scenario.h"
#include <math.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

static uint64_t setting(const char *name, uint64_t fallback) {
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : fallback;
}

static bool is_odd_one(void) {
    return setting("RANK", setting("OMPI_COMM_WORLD_RANK", 0)) == setting("JOB_ODD_RANK", 999999);
}

/* Within JOB_JITTER percent either way. */
static uint64_t jitter(uint64_t ns) {
    return ns + (uint64_t)((double)ns * (double)setting("JOB_JITTER", 0) * (drand48() - 0.5) / 50);
}

static void launch_in(const char *region, CUfunction kernel, CUstream stream, uint64_t ns) {
    gputime_begin(region);
    spin(kernel, stream, ns);
    gputime_end();
}

/* After every JOB_EVERY steps, JOB_BURST launches of each of JOB_KINDS kernels. The first kind is
 * the forward pass's. */
static void now_and_then(uint64_t steps, CUstream stream) {
    gputime_begin("sometimes");
    for (uint64_t kind = 0; kind < setting("JOB_KINDS", 1); kind++) {
        char name[32];
        snprintf(name, sizeof name, kind ? "spin_%d" : "spin_forward", (int)kind);
        for (uint64_t i = 0; steps % setting("JOB_EVERY", 1) == 0 && i < setting("JOB_BURST", 1);
             i++) {
            spin(spin_kernel(name), stream, setting(kind ? "JOB_KIND_NS" : "JOB_FORWARD", MS));
        }
    }
    gputime_end();
}

/* Data-parallel training. The odd rank takes JOB_GPU_LAG or JOB_CPU_LAG longer each step, and the
 * others spend just that long in the collective, so that all steps are equally long. With
 * JOB_BARRIER they wait on the CPU instead, as in MPI_Barrier. */
SCENARIO(train) {
    use_device(0);
    srand48((long)(setting("JOB_SEED", 0) * 1000 + setting("RANK", 0)));
    CUfunction forward = spin_kernel("spin_forward");
    CUfunction backward = spin_kernel("spin_backward");
    CUfunction tiny = spin_kernel("spin_tiny");
    CUfunction extra = spin_kernel(getenv("JOB_EXTRA") ? getenv("JOB_EXTRA") : "spin_unused");
    CUfunction collective = spin_kernel("ncclDevKernel_AllReduce_spin");
    CUstream stream = new_stream();
    uint64_t gpu_lag = setting("JOB_GPU_LAG", 0);
    uint64_t cpu_lag = setting("JOB_CPU_LAG", 0);
    uint64_t lead = is_odd_one() ? 0 : gpu_lag + cpu_lag;
    bool steps = !getenv("JOB_NO_STEPS");
    bool marks_top = steps && !getenv("JOB_MARK_BOTTOM");
    for (uint64_t i = 0; i < setting("JOB_INIT_LAUNCHES", 0); i++) {
        launch_in("init", spin_kernel("spin_init"), stream, 5 * MS);
    }
    CHECK(cuStreamSynchronize(stream));
    for (uint64_t i = 0; i < setting("JOB_STEPS", 20); i++) {
        if (marks_top || (steps && i > 0)) {
            gputime_step();
        }
        gputime_begin("step");
        gputime_begin("load");
        gpusim_spend(jitter(setting("JOB_LOAD", 2 * MS)) + (is_odd_one() ? cpu_lag : 0) +
                     (i == 0 ? setting("JOB_FIRST_STEP", 0) : 0));
        gputime_end();
        for (uint64_t pass = 0; pass < setting("JOB_PASSES", 1); pass++) {
            launch_in("forward", forward, stream,
                      jitter(setting("JOB_FORWARD", MS)) + (is_odd_one() ? gpu_lag : 0));
        }
        launch_in("backward", backward, stream, jitter(setting("JOB_BACKWARD", 2 * MS)));
        spin(tiny, stream, setting("JOB_TINY", 2 * US));
        if (getenv("JOB_EXTRA")) {
            launch_in(getenv("JOB_EXTRA"), extra, stream, setting("JOB_EXTRA_NS", 100 * US));
        }
        if (getenv("JOB_EVERY")) {
            now_and_then(i + 1, stream);
        }
        if (getenv("JOB_BARRIER")) {
            CHECK(cuStreamSynchronize(stream));
            gputime_begin("barrier");
            gpusim_spend(lead);
            gputime_end();
        } else if (getenv("JOB_ODD_RANK")) {
            launch_in("reduce", collective, stream, 100 * US + lead);
        }
        CHECK(cuStreamSynchronize(stream));
        gputime_end();
    }
    if (steps) {
        gputime_step();
    }
}

static void run_epoch(gputime_tracker *tracker, uint64_t iterations, uint64_t kernel_ns) {
    CHECK(gputime_tracker_mark(tracker, GPUTIME_MARK_EPOCH_BEGIN, 0));
    for (uint64_t i = 0; i < iterations; i++) {
        CHECK(gputime_tracker_mark(tracker, GPUTIME_MARK_DATA, 0));
        launch_in("model", spin_kernel("spin_model"), NULL, kernel_ns);
        CHECK(cuCtxSynchronize());
        CHECK(gputime_tracker_mark(tracker, GPUTIME_MARK_ITER, 0));
    }
    CHECK(gputime_tracker_mark(tracker, GPUTIME_MARK_EPOCH_END, 0));
}

/* Epochs of 100 steps. Each whole one is followed by validation, on larger batches. */
SCENARIO(epochs) {
    use_device(0);
    gputime_tracker *training;
    gputime_tracker *validation;
    CHECK(gputime_tracker_new(&training, NULL, GPUTIME_TRAIN, 0, 0));
    CHECK(gputime_tracker_new(&validation, NULL, GPUTIME_VAL, 0, 0));
    uint64_t left = setting("JOB_STEPS", 0);
    for (; left >= 100; left -= 100) {
        run_epoch(training, 100, setting("JOB_FORWARD", 10 * MS));
        run_epoch(validation, 60, 30 * MS);
    }
    run_epoch(training, left, setting("JOB_FORWARD", 10 * MS));
    gputime_tracker_free(training);
    gputime_tracker_free(validation);
}

/* Each step's sequence length scales all of its kernels, log-normally, by half either way. */
SCENARIO(lengths) {
    use_device(0);
    srand48((long)setting("JOB_SEED", 0));
    CUfunction kernels[] = {spin_kernel("spin_forward"), spin_kernel("spin_backward")};
    gputime_step();
    for (uint64_t i = 0; i < setting("JOB_STEPS", 50); i++) {
        double normal = sqrt(-2 * log(1 - drand48())) * cos(2 * M_PI * drand48());
        double ns = exp(normal / 2) * (double)setting("JOB_FORWARD", MS);
        launch_in("forward", kernels[0], NULL, (uint64_t)ns);
        launch_in("backward", kernels[1], NULL, (uint64_t)(2 * ns));
        CHECK(cuCtxSynchronize());
        gputime_step();
    }
}

/* Each step uploads a batch while its kernel runs, from pageable memory with JOB_PAGEABLE. */
SCENARIO(uploads) {
    use_device(0);
    static char pageable[16 << 20];
    size_t bytes = setting("JOB_BYTES", sizeof pageable);
    CUstream streams[] = {new_stream(), new_stream()};
    CUdeviceptr device;
    void *host = getenv("JOB_PAGEABLE") ? pageable : NULL;
    CHECK(cuMemAlloc(&device, bytes));
    if (!host) {
        CHECK(cuMemAllocHost(&host, bytes));
    }
    for (uint64_t i = 0; i < setting("JOB_STEPS", 20); i++) {
        spin(spin_kernel("spin_forward"), streams[0], 10 * MS);
        CHECK(cuMemcpyHtoDAsync(device, host, bytes, streams[1]));
        CHECK(cuCtxSynchronize());
    }
}

/* Tensor parallelism in a graph. The odd rank's kernel takes 8 ms, and the others' 3 ms. */
SCENARIO(graph) {
    use_device(0);
    CUfunction kernels[] = {spin_kernel("spin_gemm"), spin_kernel("ncclDevKernel_AllReduce_spin")};
    CUstream stream = new_stream();
    CUgraph graph;
    CUgraphExec runnable;
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    spin(kernels[0], stream, is_odd_one() ? 8 * MS : 3 * MS);
    spin(kernels[1], stream, is_odd_one() ? 200 * US : 5200 * US);
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiate(&runnable, graph, 0));
    gputime_step();
    for (int i = 0; i < 50; i++) {
        CHECK(cuGraphLaunch(runnable, stream));
        CHECK(cuStreamSynchronize(stream));
        gputime_step();
    }
}

/* A rank whose data loader forks four workers, each of which decodes for 250 ms. */
SCENARIO(workers) {
    for (int i = 0; i < 4; i++) {
        if (fork() == 0) {
            gputime_begin("decode");
            gpusim_spend(250 * MS);
            gputime_end();
            _exit(0);
        }
        CHECK(wait(NULL) < 0);
    }
    use_device(0);
    gputime_step();
    for (int i = 0; i < 100; i++) {
        spin(spin_kernel("spin_forward"), NULL, 10 * MS);
        CHECK(cuCtxSynchronize());
        gputime_step();
    }
}

/* The ranks wait for ever in a collective. The odd one never gets there: it stays in its data
 * loader, or with JOB_ODD_KERNEL in a kernel of its own. */
SCENARIO(hang) {
    use_device(0);
    CUfunction collective = spin_kernel("ncclDevKernel_AllReduce_spin");
    CUstream stream = new_stream();
    launch_in("reduce", collective, stream, US);
    CHECK(cuStreamSynchronize(stream));
    if (is_odd_one() && !getenv("JOB_ODD_KERNEL")) {
        gputime_begin("load");
        for (;;) {
            pause();
        }
    }
    if (is_odd_one()) {
        launch_in("forward", spin_kernel("spin_endless"), stream, GPUSIM_FOREVER);
    }
    launch_in("reduce", collective, stream, GPUSIM_FOREVER);
    CHECK(cuStreamSynchronize(stream));
}

/* Each of the JOB_NAMES arguments names a region with one launch. */
SCENARIO(names) {
    use_device(0);
    for (int i = 0; i < (int)setting("JOB_NAMES", 0); i++) {
        char kernel[512];
        snprintf(kernel, sizeof kernel, "spin_%d", i);
        launch_in(text_argument(i), spin_kernel(kernel), NULL, (uint64_t)(i + 1) * MS);
    }
    CHECK(cuCtxSynchronize());
}

/* Works until its standard input ends. */
SCENARIO(until_told) {
    use_device(0);
    launch_in("first", spin_kernel("spin_first"), NULL, MS);
    CHECK(cuCtxSynchronize());
    while (getchar() != EOF) {
    }
    launch_in("last", spin_kernel("spin_last"), NULL, MS);
    CHECK(cuCtxSynchronize());
}

/* For scale.py: 500 kernels with names as long as a framework's, in 20 regions. */
SCENARIO(wide) {
    use_device(0);
    CUfunction kernels[500];
    for (int i = 0; i < 500; i++) {
        char symbol[160];
        snprintf(symbol, sizeof symbol,
                 "_ZN2at6native15spin_kernel_%03dILi4ENS0_13BinaryFunctorIfffNS0_15binary_"
                 "internal10MulFunctorIfEEEESt5arrayIPcLm3EEEEviT0_T1_",
                 i);
        kernels[i] = spin_kernel(symbol);
    }
    for (int step = 0; step < 50; step++) {
        gputime_step();
        for (int i = 0; i < 500; i++) {
            char region[16];
            snprintf(region, sizeof region, "layer%d", i / 25);
            launch_in(region, kernels[i], NULL, jitter((uint64_t)(i + 20) * US));
        }
        CHECK(cuCtxSynchronize());
    }
    gputime_step();
}

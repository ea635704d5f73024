/* Runs the program that test_random_programs.py has written to a file, a step a line:
 *
 *   THREAD AFTER ACTION CONTEXT STREAM KERNEL AMOUNT
 *
 * A step begins when the first AFTER steps have all ended. For the simulator only. */
#include "hazards.h"

#include <inttypes.h>

enum {
    THREADS = 4,
    CONTEXTS = 3, /* the primary ones of two devices, and a created one */
    STREAMS = 5,  /* legacy, per-thread, blocking, non-blocking, and one for captures */
    KERNELS = 6,
    COPY_BYTES = 1 << 16,
    STEP_LIMIT = 4096
};

static struct step {
    char action[16];
    uint64_t thread, after, context, stream, kernel, amount;
    bool ended;
} steps[STEP_LIMIT];
static uint64_t step_count;
static uint64_t steps_ended;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;

static struct place {
    CUcontext context;
    CUstream streams[STREAMS];
    CUmodule module;
    CUfunction kernels[KERNELS];
    CUgraphExec graph;
    CUdeviceptr memory[THREADS];
    void *pinned[THREADS];
} places[CONTEXTS];

/* Kernel N gets the name spin_M, where M is N + `shift`. */
static void load(struct place *place, uint64_t shift) {
    CHECK(cuModuleLoadData(&place->module, "the simulator's modules have every name"));
    for (uint64_t i = 0; i < KERNELS; i++) {
        char name[32];
        snprintf(name, sizeof name, "spin_%" PRIu64, i + shift);
        CHECK(cuModuleGetFunction(&place->kernels[i], place->module, name));
    }
}

static void create_stream(struct place *place, uint64_t index) {
    CHECK(cuStreamCreate(&place->streams[index], index == 2 ? 0 : CU_STREAM_NON_BLOCKING));
}

static void furnish(uint64_t index, uint64_t shift) {
    struct place *place = &places[index];
    *place = (struct place){.context = index < 2 ? use_device((int)index) : new_context(0),
                            .streams = {NULL, CU_STREAM_PER_THREAD}};
    for (uint64_t i = 2; i < STREAMS; i++) {
        create_stream(place, i);
    }
    for (int i = 0; i < THREADS; i++) {
        CHECK(cuMemAlloc(&place->memory[i], COPY_BYTES));
        CHECK(cuMemAllocHost(&place->pinned[i], COPY_BYTES));
    }
    load(place, shift);
    CHECK(cuCtxPopCurrent(NULL));
}

static void renew_context(const struct step *step, bool by_reset) {
    CHECK(cuCtxSynchronize());
    if (step->context == 2) {
        CHECK(cuCtxDestroy(places[2].context));
    } else {
        CHECK(by_reset && cuDevicePrimaryCtxReset((int)step->context));
        CHECK(cuDevicePrimaryCtxRelease((int)step->context));
    }
    furnish(step->context, step->amount);
}

static void end_capture(struct place *place, CUstream stream, uint64_t nodes) {
    CUgraph graph;
    CHECK(cuStreamEndCapture(stream, &graph));
    EXPECT(node_count(graph) == nodes);
    CHECK(place->graph && cuGraphExecDestroy(place->graph));
    place->graph = instantiate(graph);
}

static void perform(const struct step *step) {
    struct place *place = &places[step->context];
    CUstream stream = place->streams[step->stream];
    CUdeviceptr memory = place->memory[step->thread];
    void *pinned = place->pinned[step->thread];
    char name[2] = {(char)('a' + step->kernel)};
    CHECK(cuCtxSetCurrent(place->context));
#define IS(word) (strcmp(step->action, word) == 0)
    if (IS("begin")) {
        gputime_begin(name);
    } else if (IS("end")) {
        gputime_end();
    } else if (IS("spend")) {
        gpusim_spend(step->amount);
    } else if (IS("launch")) {
        spin(place->kernels[step->kernel], stream, step->amount);
    } else if (IS("bad_launch")) {
        EXPECT(cuLaunchKernel(place->kernels[0], 0, 1, 1, 1, 1, 1, 0, stream, NULL, NULL) != 0);
    } else if (IS("htod")) {
        CHECK(cuMemcpyHtoDAsync(memory, pinned, step->amount, stream));
    } else if (IS("dtoh")) {
        CHECK(cuMemcpyDtoH(pinned, memory, step->amount));
    } else if (IS("stream_sync")) {
        CHECK(cuStreamSynchronize(stream));
    } else if (IS("context_sync")) {
        CHECK(cuCtxSynchronize());
    } else if (IS("capture")) {
        CHECK(cuStreamBeginCapture(stream, (CUstreamCaptureMode)step->amount));
    } else if (IS("end_capture")) {
        end_capture(place, stream, step->amount);
    } else if (IS("graph")) {
        CHECK(cuGraphLaunch(place->graph, stream));
    } else if (IS("new_stream")) {
        CHECK(cuStreamDestroy(stream));
        create_stream(place, step->stream);
    } else if (IS("new_module")) {
        CHECK(cuModuleUnload(place->module));
        load(place, step->amount);
    } else if (IS("sleep")) {
        sleep_ms((unsigned)step->amount);
    } else {
        EXPECT(IS("reset") || IS("release"));
        renew_context(step, IS("reset"));
    }
}

static void *run_thread(void *number) {
    for (struct step *step = steps; step < steps + step_count; step++) {
        if (step->thread != (uintptr_t)number) {
            continue;
        }
        pthread_mutex_lock(&lock);
        while (steps_ended < step->after) {
            pthread_cond_wait(&progress, &lock);
        }
        pthread_mutex_unlock(&lock);
        perform(step);
        pthread_mutex_lock(&lock);
        step->ended = true;
        while (steps[steps_ended].ended) {
            steps_ended++;
        }
        pthread_cond_broadcast(&progress);
        pthread_mutex_unlock(&lock);
    }
    return NULL;
}

SCENARIO(run) {
    FILE *file = fopen(text_argument(0), "r");
    EXPECT(file);
    for (struct step *step = steps;
         fscanf(file, "%" SCNu64 "%" SCNu64 "%15s%" SCNu64 "%" SCNu64 "%" SCNu64 "%" SCNu64,
                &step->thread, &step->after, step->action, &step->context, &step->stream,
                &step->kernel, &step->amount) == 7;
         step++) {
        EXPECT(++step_count < STEP_LIMIT);
    }
    for (uint64_t i = 0; i < CONTEXTS; i++) {
        furnish(i, 0);
    }
    pthread_t threads[THREADS];
    for (uintptr_t i = 1; i < THREADS; i++) {
        threads[i] = start_thread(run_thread, (void *)i);
    }
    run_thread(NULL);
    for (int i = 1; i < THREADS; i++) {
        CHECK(pthread_join(threads[i], NULL));
    }
}

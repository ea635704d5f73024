/* Plays a recorded run on the simulator's virtual clock; player.py has the options.
 *
 * All threads share that clock, so they take turns, in the recording's order. A call that takes
 * longer than it did delays every later call by as much, and a wait that is shorter wins it back.
 */
#include "pace.h"
#include "steps.h"

#include <allocate.h>
#include <err.h>
#include <gputime.h>
#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <sysexits.h>
#include <unistd.h>

#define CHECK(call) check((int)(call), #call)
#define STEP_PREFIX "ProfilerStep"
/* Virtual time stands still once main returns, so the events behind the last work fire first. */
#define SETTLING_NS 1000000

static struct {
    uint64_t loop_ns;
    unsigned speed;
    bool dispatch_as_set, without_ranges, marks_steps;
} options;

static struct {
    CUcontext context;
    CUstream streams[MAX_STREAMS];
    CUevent event;
    CUdeviceptr source, target;
    void *pinned, *pageable;
} gpu;

static struct steps steps;
static sem_t turns[MAX_THREADS];

/* Only the thread whose turn it is touches these. */
static uint64_t played, total;
static uint64_t origin_ns; /* where the recording's time 0 now lies */
static uint64_t work_end_ns;

static void check(int status, const char *call) {
    if (status != 0) {
        errx(EX_SOFTWARE, "%s gave %d", call, status);
    }
}

static void spend_until(uint64_t time_ns) {
    uint64_t now_ns = gpusim_now();
    gpusim_spend(time_ns > now_ns ? time_ns - now_ns : 0);
}

static void mark(const struct step *step) {
    if (step->call == RANGE_PUSH && options.marks_steps &&
        strncmp(step->name, STEP_PREFIX, strlen(STEP_PREFIX)) == 0) {
        gputime_step();
    }
    if (options.without_ranges) {
        return;
    }
    if (step->call == RANGE_PUSH) {
        gputime_begin(step->name);
    } else {
        gputime_end();
    }
}

static CUresult call_driver(const struct step *step, CUstream stream) {
    void *host = step->script.waits ? gpu.pageable : gpu.pinned;
    switch (step->call) {
    case LAUNCH:
        return cuLaunchKernel(step->kernel, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL);
    case COPY_TO_DEVICE:
        return cuMemcpyHtoDAsync(gpu.target, host, step->bytes, stream);
    case COPY_TO_HOST:
        return cuMemcpyDtoHAsync(host, gpu.source, step->bytes, stream);
    case COPY_ON_DEVICE:
        return cuMemcpyDtoDAsync(gpu.target, gpu.source, step->bytes, stream);
    case FILL:
        return cuMemsetD8Async(gpu.target, 0, step->bytes, stream);
    case STREAM_SYNC:
        return cuStreamSynchronize(stream);
    case EVENT_SYNC:
        return cuEventSynchronize(gpu.event);
    default:
        return cuCtxSynchronize();
    }
}

static void play(struct step *step) {
    CUstream stream = gpu.streams[step->stream];
    if (step->call == EVENT_SYNC) {
        CHECK(cuEventRecord(gpu.event, stream));
    }
    spend_until(origin_ns + step->start_ns);
    pace(options.speed);
    if (step->hold_behind || step->hold_ns > 0) {
        uint64_t base_ns = step->hold_behind ? step->hold_behind->script.end_ns : origin_ns;
        CHECK(gpusim_hold_stream(stream, base_ns + step->hold_ns));
    }
    uint64_t called_ns = gpusim_now();
    if (step->call >= RANGE_PUSH) {
        mark(step);
    } else {
        gpusim_script_next(&step->script);
        CHECK(call_driver(step, stream));
    }
    origin_ns += gpusim_now() - called_ns - step->host_ns;
    work_end_ns = step->script.end_ns > work_end_ns ? step->script.end_ns : work_end_ns;
    if (++played % steps.count == 0) {
        origin_ns += steps.span_ns;
    }
}

/* The main thread has the last turn. */
static sem_t *next_turn(void) {
    return &turns[played < total ? steps.items[played % steps.count].thread : 0];
}

static void *take_turns(void *own) {
    CHECK(cuCtxSetCurrent(gpu.context));
    for (;;) {
        while (sem_wait(own) != 0) {
        }
        if (played == total) {
            return NULL;
        }
        do {
            play(&steps.items[played % steps.count]);
        } while (played < total && next_turn() == own);
        sem_post(next_turn());
    }
}

/* No buffer is ever touched, so none takes up memory. */
static void set_up_gpu(void) {
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&gpu.context, 0));
    CHECK(cuCtxSetCurrent(gpu.context));
    for (size_t i = 0; i < steps.streams; i++) {
        CHECK(cuStreamCreate(&gpu.streams[i], CU_STREAM_NON_BLOCKING));
    }
    CHECK(cuEventCreate(&gpu.event, CU_EVENT_DISABLE_TIMING));
    CHECK(cuMemAlloc(&gpu.source, steps.largest_bytes));
    CHECK(cuMemAlloc(&gpu.target, steps.largest_bytes));
    CHECK(cuMemAllocHost(&gpu.pinned, steps.largest_bytes));
    gpu.pageable = allocate(steps.largest_bytes);
    CUmodule module;
    CHECK(cuModuleLoadData(&module, "recorded"));
    for (struct step *step = steps.items; step < steps.items + steps.count; step++) {
        if (step->call == LAUNCH) {
            CHECK(cuModuleGetFunction(&step->kernel, module, step->name));
        }
        if (options.dispatch_as_set) {
            step->script.dispatch_ns = GPUSIM_AS_SET;
        }
    }
}

static const char *read_options(int count, char **words) {
    int option;
    while ((option = getopt(count, words, "l:x:dns")) != -1 && option != '?') {
        options.loop_ns = option == 'l' ? strtoull(optarg, NULL, 10) : options.loop_ns;
        options.speed = option == 'x' ? (unsigned)strtoul(optarg, NULL, 10) : options.speed;
        options.dispatch_as_set |= option == 'd';
        options.without_ranges |= option == 'n';
        options.marks_steps |= option == 's';
    }
    if (option == '?' || optind != count - 1) {
        errx(EX_USAGE, "usage: replay [-l LOOP_NS] [-x SPEED] [-d] [-n] [-s] PLAN");
    }
    return words[optind];
}

int main(int count, char **words) {
    steps = steps_read(read_options(count, words));
    if (clock_nanosleep(GPUSIM_VIRTUAL_CLOCK, 0, &(struct timespec){0}, NULL) != 0) {
        errx(EX_USAGE, "libgpusim_clock.so must be preloaded");
    }
    set_up_gpu();
    uint64_t passes = options.loop_ns ? (options.loop_ns - 1) / steps.span_ns + 1 : 1;
    uint64_t first_ns = origin_ns = gpusim_now();
    total = passes * steps.count;

    pthread_t threads[MAX_THREADS];
    size_t thread_count = steps.threads;
    for (size_t i = 0; i < thread_count; i++) {
        CHECK(sem_init(&turns[i], 0, 0));
    }
    sem_post(next_turn());
    for (size_t i = 1; i < thread_count; i++) {
        CHECK(pthread_create(&threads[i], NULL, take_turns, &turns[i]));
    }
    take_turns(&turns[0]);
    for (size_t i = 1; i < thread_count; i++) {
        sem_post(&turns[i]);
        CHECK(pthread_join(threads[i], NULL));
    }

    spend_until(work_end_ns);
    printf("{\"duration_ns\": %" PRIu64 ", \"passes\": %" PRIu64 "}\n", gpusim_now() - first_ns,
           passes);
    gpusim_spend(SETTLING_NS);
    return 0;
}

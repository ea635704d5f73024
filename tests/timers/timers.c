#include "report.h"
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static CUfunction kernel;
static CUstream stream;

static CUcontext use_gpu(void) {
    CUcontext context = use_device(0);
    kernel = spin_kernel("spin");
    stream = new_stream();
    return context;
}

static gputime_timer *new_timer(const char *name, unsigned flags) {
    gputime_timer *timer;
    CHECK(gputime_timer_new(&timer, name, flags));
    return timer;
}

static gputime_group *new_group(void) {
    gputime_group *group;
    CHECK(gputime_group_new(&group, 0));
    return group;
}

static void start(gputime_timer *timer) {
    CHECK(gputime_timer_start_on(timer, stream, GPUTIME_CURRENT_DEVICE));
}

static struct gputime_reading read_timer(gputime_timer *timer, unsigned flags) {
    struct gputime_reading reading;
    CHECK(gputime_timer_read(timer, flags, &reading));
    return reading;
}

static void time_kernel(gputime_timer *timer, uint64_t ns) {
    start(timer);
    spin(kernel, stream, ns);
    CHECK(gputime_timer_stop(timer));
}

SCENARIO(both_clocks) {
    use_gpu();
    CUstream other = new_stream();
    gputime_timer *timer = new_timer("decode", 0);
    uint64_t begun = gpusim_now();
    spin(kernel, other, 900 * MS);
    start(timer);
    gpusim_spend(2 * MS);
    spin(kernel, stream, 5 * MS);
    CHECK(gputime_timer_stop(timer));
    spin(kernel, stream, 700 * MS);
    say("cpu", read_timer(timer, GPUTIME_CPU).cpu);
    say("before_read_ns", (double)(gpusim_now() - begun));
    say("gpu", read_timer(timer, 0).gpu);
    say("after_read_ns", (double)(gpusim_now() - begun));
    char line[100];
    CHECK(gputime_timer_line(timer, NULL, line, sizeof line));
    fprintf(stderr, "%s\n", line);
    gputime_timer_free(timer);
}

SCENARIO(while_running) {
    use_gpu();
    gputime_timer *timer = new_timer("run", 0);
    start(timer);
    spin(kernel, stream, 4 * MS);
    gpusim_spend(MS);
    struct gputime_reading first = read_timer(timer, 0);
    say("cpu", first.cpu);
    say("gpu", first.gpu);
    say("running", gputime_timer_running(timer));
    spin(kernel, stream, 2 * MS);
    CHECK(gputime_timer_stop(timer));
    say("whole", read_timer(timer, 0).gpu);
    time_kernel(timer, 8 * MS);
    say("latest", read_timer(timer, 0).gpu);
}

SCENARIO(synchronised) {
    use_gpu();
    CUstream other = new_stream();
    gputime_timer *timer = new_timer("sync", GPUTIME_CPU | GPUTIME_SYNC);
    spin(kernel, other, 50 * MS);
    start(timer);
    spin(kernel, other, 3 * MS);
    CHECK(gputime_timer_stop(timer));
    say("cpu", read_timer(timer, 0).cpu);
    say("gpu", read_timer(timer, 0).gpu);
}

SCENARIO(no_cuda) {
    for (int i = 0; i < 3; i++) {
        gputime_timer *timer = new_timer("cpu", i == 2 ? GPUTIME_GPU : 0);
        CHECK(gputime_timer_start(timer));
        gpusim_spend(2 * MS);
        CHECK(gputime_timer_stop(timer));
        struct gputime_reading reading = read_timer(timer, 0);
        CHECK(reading.cpu != 0.002 || reading.elapsed != 0.002 || reading.gpu >= 0);
        gputime_timer_free(timer);
    }
}

/* Argument: the timer's flags. */
SCENARIO(off) {
    use_gpu();
    gputime_timer *timer = new_timer("off", (unsigned)argument(0, 0));
    time_kernel(timer, MS);
    CHECK(gputime_timer_stop(timer));
    say("elapsed", read_timer(timer, 0).elapsed);
    say("gpu", read_timer(timer, 0).gpu);
    say("available", gputime_available());
}

SCENARIO(misuse) {
    gputime_timer *timer = new_timer("t", GPUTIME_CPU);
    struct gputime_reading reading;
    char text[32] = "kept";
    CHECK(gputime_timer_read(timer, 0, &reading) != GPUTIME_NEVER_STARTED);
    CHECK(gputime_timer_stop(timer) != GPUTIME_NOT_RUNNING);
    CHECK(gputime_timer_start_on(timer, NULL, -2) != GPUTIME_BAD_ARGUMENT);
    CHECK(gputime_inside());
    start(timer);
    CHECK(!gputime_inside());
    gpusim_spend(MS);
    CHECK(gputime_timer_start(timer) != GPUTIME_ALREADY_RUNNING);
    gpusim_spend(MS);
    CHECK(gputime_timer_stop(timer));
    CHECK(gputime_inside());
    gpusim_spend(MS);
    CHECK(gputime_timer_stop(timer) != GPUTIME_NOT_RUNNING);
    CHECK(gputime_timer_line(timer, "ns", text, sizeof text) != GPUTIME_BAD_UNIT);
    CHECK(gputime_format_time(1, "hours", text, sizeof text) != GPUTIME_BAD_UNIT);
    CHECK(gputime_format_time(1, "s", text, 3) != GPUTIME_BAD_ARGUMENT);
    CHECK(strcmp(text, "kept"));
    say("cpu", read_timer(timer, 0).cpu);
    gputime_timer_reset(timer);
    CHECK(gputime_timer_read(timer, 0, &reading) != GPUTIME_NEVER_STARTED);
    CHECK(gputime_timer_new(&timer, NULL, 0) != GPUTIME_BAD_ARGUMENT);
}

SCENARIO(group) {
    use_gpu();
    gputime_group *group = new_group();
    gputime_timer *forward = gputime_group_timer(group, "fwd");
    say("unused", read_timer(forward, GPUTIME_RESET).elapsed);
    uint64_t begun = gpusim_now();
    for (uint64_t i = 1; i <= 3; i++) {
        time_kernel(gputime_group_timer(group, "fwd"), i * MS);
        time_kernel(gputime_group_timer(group, "bwd"), 4 * MS);
    }
    say("waited_ns", (double)(gpusim_now() - begun));
    say("mean", read_timer(forward, 0).mean);
    char line[400];
    const char *names[] = {"bwd", "absent", "fwd", NULL};
    CHECK(gputime_group_line(group, names, 0, 0, NULL, line, sizeof line) != GPUTIME_BAD_ARGUMENT);
    CHECK(gputime_group_line(group, names, 1, GPUTIME_RESET, NULL, line, 20) == GPUTIME_OK);
    CUdeviceptr memory;
    CHECK(cuMemAlloc(&memory, 3 << 20));
    CHECK(gputime_group_line(group, names, 3, GPUTIME_MEMORY, "ms", line, sizeof line));
    fprintf(stderr, "%s\n", line);
    say("sum", read_timer(forward, GPUTIME_RESET).elapsed);
    say("after_reset", read_timer(forward, GPUTIME_RESET).elapsed);

    start(forward);
    spin(kernel, stream, 2 * MS);
    say("first_part", read_timer(forward, GPUTIME_RESET).elapsed);
    say("running", gputime_timer_running(forward));
    spin(kernel, stream, 5 * MS);
    CHECK(gputime_timer_stop(forward));
    say("second_part", read_timer(forward, GPUTIME_RESET).elapsed);
    gputime_group_free(group);
}

/* Argument: intervals. The test repeats the formula for their lengths. */
SCENARIO(means) {
    gputime_timer *timer = gputime_group_timer(new_group(), "t");
    for (uint64_t i = 0; i < argument(0, 0); i++) {
        start(timer);
        gpusim_spend(i % 20 == 0 ? 900 * MS : (i * 7919 % 1000 + 100) * US);
        CHECK(gputime_timer_stop(timer));
    }
    say("mean", read_timer(timer, 0).mean);
    say("trimmed", read_timer(timer, 0).trimmed_mean);
}

/* Arguments: intervals; the CPU's time between them in ns. Nothing is ever read. */
SCENARIO(unread) {
    use_gpu();
    for (uint64_t i = 0; i < argument(0, 0); i++) {
        gputime_timer *timer = new_timer("unread", 0);
        time_kernel(timer, 250 * US);
        gputime_timer_free(timer);
        gpusim_spend(argument(1, 0));
    }
    gpusim_spend(10 * SECOND);
}

SCENARIO(three_days) {
    use_gpu();
    gputime_timer *timer = gputime_group_timer(new_group(), "t");
    start(timer);
    gpusim_spend(SECOND * 3 * 86400);
    read_timer(timer, GPUTIME_RESET);
    spin(kernel, stream, 125 * US);
    say("gpu", read_timer(timer, GPUTIME_RESET).gpu);
}

static size_t end_capture(CUstream captured) {
    CUgraph graph;
    size_t nodes = 0;
    CHECK(cuStreamEndCapture(captured, &graph));
    CHECK(cuGraphGetNodes(graph, NULL, &nodes));
    return nodes;
}

SCENARIO(in_capture) {
    use_gpu();
    gputime_timer *earlier = new_timer("earlier", 0);
    gputime_timer *across = new_timer("across", GPUTIME_SYNC);
    gputime_timer *inside = new_timer("inside", GPUTIME_SYNC);
    start(across);
    time_kernel(earlier, 3 * MS);
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    start(inside);
    spin(kernel, stream, MS);
    gpusim_spend(2 * MS);
    say("running", read_timer(across, 0).gpu);
    CHECK(gputime_timer_stop(inside));
    CHECK(gputime_timer_stop(across));
    say("earlier", read_timer(earlier, 0).gpu);
    say("inside", read_timer(inside, 0).gpu);
    say("inside_cpu", read_timer(inside, 0).cpu);
    say("across", read_timer(across, 0).gpu);
    say("nodes", (double)end_capture(stream));
}

static void *time_on_own_thread(void *context) {
    CHECK(cuCtxSetCurrent(context));
    gputime_timer *timer = new_timer("beside", 0);
    time_kernel(timer, 4 * MS);
    say("gpu", read_timer(timer, 0).gpu);
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    CHECK(cuThreadExchangeStreamCaptureMode(&mode));
    say("mode", mode);
    return NULL;
}

SCENARIO(beside_capture) {
    CUcontext context = use_gpu();
    CUstream captured = new_stream();
    CHECK(cuStreamBeginCapture(captured, CU_STREAM_CAPTURE_MODE_GLOBAL));
    spin(kernel, captured, MS);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, time_on_own_thread, context));
    CHECK(pthread_join(thread, NULL));
    say("nodes", (double)end_capture(captured));
}

SCENARIO(context_reset) {
    use_gpu();
    gputime_timer *stopped = new_timer("stopped", 0);
    gputime_timer *running = new_timer("running", 0);
    start(running);
    time_kernel(stopped, 2 * MS);
    CHECK(cuStreamSynchronize(stream));
    CHECK(cuDevicePrimaryCtxReset(0));
    use_gpu();
    say("still_running", read_timer(running, 0).gpu);
    CHECK(gputime_timer_stop(running));
    say("running", read_timer(running, 0).gpu);
    say("running_cpu", read_timer(running, 0).cpu);
    say("stopped", read_timer(stopped, 0).gpu);
    time_kernel(running, 6 * MS);
    say("afterwards", read_timer(running, 0).gpu);
}

static gputime_timer *late_timer;

static void time_after_the_driver_has_gone(void) {
    say("earlier", read_timer(late_timer, 0).gpu);
    start(late_timer);
    CHECK(gputime_timer_stop(late_timer));
    say("later", read_timer(late_timer, 0).gpu);
}

SCENARIO(exit_handler) {
    atexit(time_after_the_driver_has_gone);
    use_gpu();
    late_timer = new_timer("t", 0);
    time_kernel(late_timer, 2 * MS);
    gpusim_spend(2 * MS);
}

SCENARIO(never_ends) {
    use_gpu();
    time_kernel(new_timer("stuck", 0), GPUSIM_FOREVER);
}

SCENARIO(two_devices) {
    CUcontext contexts[2];
    CUfunction kernels[2];
    gputime_timer *timer = new_timer("t", 0);
    for (int device = 0; device < 2; device++) {
        contexts[device] = use_device(device);
        kernels[device] = spin_kernel("spin");
        CHECK(gputime_timer_start(timer));
        CHECK(gputime_timer_stop(timer));
    }
    CHECK(gputime_timer_start_on(timer, NULL, 0));
    spin(kernels[1], NULL, 9 * MS);
    CHECK(cuCtxSetCurrent(contexts[0]));
    spin(kernels[0], NULL, 2 * MS);
    CHECK(cuCtxSetCurrent(contexts[1]));
    CHECK(gputime_timer_stop(timer));
    say("gpu", read_timer(timer, 0).gpu);
    CUcontext current;
    CHECK(cuCtxGetCurrent(&current) || current != contexts[1]);
    CHECK(gputime_timer_start_on(timer, NULL, 2));
    CHECK(gputime_timer_stop(timer));
    say("unknown", read_timer(timer, 0).gpu);
}

SCENARIO(forked) {
    use_gpu();
    gputime_timer *pending = new_timer("pending", 0);
    gputime_timer *running = new_timer("running", 0);
    time_kernel(pending, 5 * MS);
    start(running);
    pid_t child = fork();
    if (child == 0) {
        gpusim_spend(MS);
        CHECK(gputime_timer_stop(running));
        CHECK(read_timer(running, 0).cpu != 0.001 || read_timer(pending, 0).gpu >= 0);
        start(pending);
        gpusim_spend(2 * MS);
        CHECK(gputime_timer_stop(pending));
        CHECK(gputime_print());
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) != child || status != 0);
    CHECK(gputime_timer_stop(running));
    say("gpu", read_timer(pending, 0).gpu);
}

static gputime_group *shared;

static void *share_a_group(void *context) {
    CHECK(cuCtxSetCurrent(context));
    CUstream own = new_stream();
    char name[32];
    snprintf(name, sizeof name, "%p", (void *)own);
    for (int i = 0; i < 1000; i++) {
        gputime_timer *timer = gputime_group_timer(shared, name);
        CHECK(gputime_timer_start_on(timer, own, GPUTIME_CURRENT_DEVICE));
        spin(kernel, own, US);
        CHECK(gputime_timer_stop(timer));
        char line[400];
        CHECK(i % 100 == 0 && gputime_group_line(shared, NULL, 1, 0, NULL, line, sizeof line));
    }
    CHECK(read_timer(gputime_group_timer(shared, name), 0).count != 1000);
    return NULL;
}

SCENARIO(threads) {
    CUcontext context = use_gpu();
    shared = new_group();
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) {
        CHECK(pthread_create(&threads[i], NULL, share_a_group, context));
    }
    CHECK(gputime_print());
    for (int i = 0; i < 4; i++) {
        CHECK(pthread_join(threads[i], NULL));
    }
    gputime_group_free(shared);
}

SCENARIO(many_names) {
    for (int i = 0; i < 5000; i++) {
        char name[32];
        snprintf(name, sizeof name, "timer\n%d", i);
        gputime_timer *timer = new_timer(name, GPUTIME_CPU);
        start(timer);
        gpusim_spend(US);
        CHECK(gputime_timer_stop(timer));
        gputime_timer_free(timer);
    }
}

SCENARIO(paused) {
    use_gpu();
    gputime_timer *whole = new_timer("whole", 0);
    gputime_timer *part = new_timer("part", 0);
    time_kernel(part, 64 * MS);
    gputime_reset();
    start(whole);
    for (uint64_t i = 0; i < 3; i++) {
        if (i == 1) {
            gputime_pause();
        }
        time_kernel(part, MS << i);
        CHECK(cuStreamSynchronize(stream));
        gputime_resume();
    }
    CHECK(gputime_timer_stop(whole));
    say("cpu", read_timer(whole, 0).cpu);
}

/* Threads, forks and exits, in real time. Times have lower bounds only, since the machine may be
 * busy. */
#include "harness.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

/* The child's status is its verdict: a failed assertion there would not reach this process. */
static pid_t run_child(void (*body)(void), int expected_status) {
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        body();
        _exit(EXIT_FAILURE);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    assert_int_equal(WEXITSTATUS(status), expected_status);
    return child;
}

static bool child_ledger_has(pid_t child, const char *text) {
    const char *ledger = ledger_of(child);
    return ledger && strstr(ledger, text);
}

static void time_really_passes(void) {
    start();
    uint64_t start_ns = gpusim_now();
    gpusim_spend(MS);
    OK(spin(NULL, 20 * MS));
    drain();
    assert_true(gpusim_now() - start_ns >= 23 * MS);
    assert_true(ledger_number("launch_ns") >= 2 * MS);
    assert_int_equal(ledger_number("gpu_ns"), 20 * MS);
}

static void *synchronise(void *context) {
    OK(cuCtxSetCurrent(context));
    drain();
    return NULL;
}

/* Returns once the thread is in its synchronisation, which the ledger counts on the way in. */
static pthread_t start_synchronising(CUcontext context) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, synchronise, context));
    while (ledger_number("syncs") == 0) {
        usleep(1000);
    }
    return thread;
}

static void a_query_passes_a_stuck_synchronisation(void) {
    CUcontext context = start();
    OK(spin(NULL, GPUSIM_FOREVER));
    OK(pthread_detach(start_synchronising(context)));
    assert_int_equal(cuEventQuery(recorded_on(NULL)), CUDA_ERROR_NOT_READY);
}

static void a_query_can_block_behind_a_synchronisation(void) {
    CUcontext context = start();
    OK(spin(NULL, 300 * MS));
    CUevent event = recorded_on(NULL);
    pthread_t thread = start_synchronising(context);
    OK(cuEventQuery(event));
    OK(pthread_join(thread, NULL));
}

static void call_at_exit(void) {
    int count;
    if (cuDeviceGetCount(&count) != CUDA_ERROR_DEINITIALIZED) {
        _exit(EXIT_FAILURE);
    }
}

static void launch_at_exit(void) {
    OK(spin(NULL, US));
}

static void exit_with_handlers(void) {
    atexit(call_at_exit);
    start();
    atexit(launch_at_exit);
    exit(EXIT_SUCCESS);
}

static void only_exit_handlers_registered_after_init_may_call(void) {
    pid_t child = run_child(exit_with_handlers, EXIT_SUCCESS);
    assert_true(child_ledger_has(child, "\"launches\": 1,"));
    assert_true(child_ledger_has(child, "\"cuDeviceGetCount: after teardown\"]"));
}

static atomic_bool stop;
static CUfunction kernel;

static void *launch_until_stopped(void *context) {
    OK(cuCtxSetCurrent(context));
    while (!stop) {
        OK(launch(kernel, NULL));
    }
    return NULL;
}

static void launch_and_leave(void) {
    _exit(launch(kernel, NULL) != CUDA_ERROR_NOT_INITIALIZED);
}

static void a_forked_child_is_refused_and_has_its_own_ledger(void) {
    CUcontext context = start();
    kernel = function_named("plain");
    pthread_t thread;
    OK(pthread_create(&thread, NULL, launch_until_stopped, context));
    for (int i = 0; i < 20; i++) {
        pid_t child = run_child(launch_and_leave, EXIT_SUCCESS);
        assert_true(child_ledger_has(child, "{\n \"launches\": 0,"));
        assert_true(child_ledger_has(child, "\"cuLaunchKernel: after fork\"]"));
    }
    stop = true;
    OK(pthread_join(thread, NULL));
    assert_int_equal(gpusim_violation_count(), 0);
}

static void just_exit(void) {
    exit(EXIT_SUCCESS);
}

static void a_child_that_makes_no_call_leaves_no_ledger(void) {
    start();
    assert_null(ledger_of(run_child(just_exit, EXIT_SUCCESS)));
}

static void initialise(void) {
    _exit((int)cuInit(0));
}

static void a_bad_setting_ends_the_process(void) {
    const char *settings[][2] = {
        {"GPUSIM_LAUNCH_NS", "5us"},        {"GPUSIM_DEVICES", "-1"},   {"GPUSIM_DEVICES", "17"},
        {"GPUSIM_FAIL", "cuNothing:1"},     {"GPUSIM_FAIL", "cuInit"},  {"GPUSIM_FAIL", "cuInit:+"},
        {"GPUSIM_KERNELS", "gemm=1,other"}, {"GPUSIM_HIDE", "cuInit,"},
    };
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        setenv(settings[i][0], settings[i][1], 1);
        run_child(initialise, EX_USAGE);
        unsetenv(settings[i][0]);
    }
}

static long peak_kib(void) {
    struct rusage usage;
    OK(getrusage(RUSAGE_SELF, &usage));
    return usage.ru_maxrss;
}

/* The events leave gaps between the kernels, which is the worst case for the busy time. */
static void memory_does_not_grow_with_the_queue(void) {
    start();
    kernel = function_named("plain");
    CUevent event = new_event();
    long kib[2];
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 300000; i++) {
            OK(launch(kernel, NULL));
            OK(cuEventRecord(event, NULL));
        }
        kib[round] = peak_kib();
    }
    assert_in_range(kib[1] - kib[0], 0, 2048);
    assert_int_equal(ledger_number("busy_ns"), 600000 * MS);
}

int main(void) {
    const struct sim_case cases[] = {
        CASE(time_really_passes, "GPUSIM_LAUNCH_NS=2000000"),
        CASE(a_query_passes_a_stuck_synchronisation, ""),
        CASE(a_query_can_block_behind_a_synchronisation, "GPUSIM_QUERIES_BLOCK=1"),
        CASE(only_exit_handlers_registered_after_init_may_call, ""),
        CASE(a_forked_child_is_refused_and_has_its_own_ledger, ""),
        CASE(a_child_that_makes_no_call_leaves_no_ledger, ""),
        CASE(a_bad_setting_ends_the_process, ""),
        CASE(memory_does_not_grow_with_the_queue,
             "GPUSIM_KERNELS=plain=1000000 GPUSIM_EVENT_GPU_NS=100"),
    };
    return RUN_CASES(cases);
}

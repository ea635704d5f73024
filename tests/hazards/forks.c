/* Programs with children. */
#include "hazards.h"

#include <spawn.h>
#include <sys/wait.h>

static int status_of(pid_t child) {
    int status = 0;
    EXPECT(child > 0 && waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

/* Argument: whether the parent has opened a region by then. */
SCENARIO(workers) {
    if (argument(0, 0)) {
        gputime_begin("parent");
    }
    for (uint64_t worker = 1; worker <= 2; worker++) {
        pid_t child = fork();
        if (child == 0) {
            gputime_begin("worker");
            use_device(0);
            spin_times(spin_kernel("spin"), NULL, worker, 10 * MS);
            gputime_end();
            _exit(0);
        }
        CHECK(status_of(child));
    }
    if (argument(0, 0)) {
        gputime_end();
    }
}

static CUcontext shared_context;
static atomic_bool stop;
static atomic_ulong launched;

static void *launch_until_stopped(void *kernel) {
    CHECK(cuCtxSetCurrent(shared_context));
    CUstream stream = new_stream();
    while (!stop) {
        gputime_begin("busy");
        spin_times(kernel, stream, 16, US);
        CHECK(cuStreamSynchronize(stream));
        gputime_end();
        launched += 16;
    }
    return NULL;
}

static void run_child(void) {
    char *words[] = {"sh", "-c", "exit 5", NULL};
    pid_t child;
    if (argument_is(0, "system")) {
        EXPECT(WEXITSTATUS(system("exit 5")) == 5);
        return;
    }
    if (argument_is(0, "posix_spawn")) {
        CHECK(posix_spawn(&child, "/bin/sh", NULL, NULL, words, environ));
    } else if (argument_is(0, "vfork")) {
        /* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): it is what is being tested */
        if ((child = vfork()) == 0) {
            _exit(5);
        }
    } else if ((child = fork()) == 0) {
        gputime_end();
        if (argument_is(0, "signal")) {
            raise(SIGTERM);
        }
        argument_is(0, "exit") ? exit(5) : _exit(5);
    }
    EXPECT(status_of(child) == (argument_is(0, "signal") ? -SIGTERM : 5));
}

/* Argument: how each of 30 children is made or ends. Prints the parent's launches. */
SCENARIO(children_while_launching) {
    shared_context = use_device(0);
    pthread_t thread = start_thread(launch_until_stopped, do_some_work());
    while (launched == 0) {
        sleep_ms(1);
    }
    gputime_begin("forking");
    for (int i = 0; i < 30; i++) {
        run_child();
    }
    gputime_end();
    stop = true;
    CHECK(pthread_join(thread, NULL));
    printf("%lu\n", launched + 3);
}

/* A data loader that marks regions of its own, forked from a parent that uses the GPU. */
SCENARIO(marking_child) {
    gputime_begin("parent");
    do_some_work();
    pid_t child = fork();
    if (child == 0) {
        gputime_begin("child");
        gputime_end();
        gputime_end();
        _exit(0);
    }
    CHECK(status_of(child));
    gputime_end();
}

SCENARIO(daemon) {
    CHECK(daemon(0, 0));
    do_some_work();
}

static gputime_tracker *tracker;
static gputime_timer *timer;

static void use_timers(void) {
    struct gputime_progress progress;
    struct gputime_reading reading;
    gputime_tracker_read(tracker, &progress);
    gputime_timer_read(timer, GPUTIME_CPU | GPUTIME_RESET, &reading);
    if (argument_is(0, "marks")) {
        gputime_tracker_mark(tracker, GPUTIME_MARK_ITER, 1);
        gputime_pause();
        gputime_resume();
    }
}

static void *use_timers_until_stopped(void *unused) {
    while (!stop) {
        use_timers();
    }
    return unused;
}

/* Argument: "marks", or it makes only calls that start no recording. */
SCENARIO(while_a_thread_uses_timers) {
    gputime_group *group;
    CHECK(gputime_group_new(&group, GPUTIME_CPU));
    CHECK(gputime_tracker_new(&tracker, NULL, GPUTIME_TRAIN, 0, 0));
    timer = gputime_group_timer(group, "timer");
    pthread_t thread = start_thread(use_timers_until_stopped, NULL);
    for (int i = 0; i < 40; i++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(30);
            use_timers();
            _exit(0);
        }
        CHECK(status_of(child));
    }
    stop = true;
    CHECK(pthread_join(thread, NULL));
}

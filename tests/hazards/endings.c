/* The ways in which a program ends. */
#include "hazards.h"

#include <assert.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>

/* Longer than any wait of the library's, yet harmless on a real GPU. */
#define LONG_NS (20 * SECOND)

static void end_by(const char *how) {
    rlim_t core_bytes = getenv("DUMP_CORE") ? RLIM_INFINITY : 0;
    setrlimit(RLIMIT_CORE, &(struct rlimit){core_bytes, core_bytes});
    if (strcmp(how, "abort") == 0) {
        abort();
    }
    assert(strcmp(how, "assert") != 0);
    if (strcmp(how, "_exit") == 0) {
        _exit(7);
    }
    if (strcmp(how, "_Exit") == 0) {
        _Exit(7);
    }
    if (strcmp(how, "quick_exit") == 0) {
        quick_exit(7);
    }
    exit(7);
}

SCENARIO(return_in_flight) {
    use_device(0);
    spin_times(spin_kernel("spin"), new_stream(), 10, 20 * MS);
}

/* Argument: how it ends. */
SCENARIO(end_in_flight) {
    gputime_begin("open");
    spin(do_some_work(), NULL, 20 * MS);
    end_by(text_argument(0));
}

/* Argument: how it ends. */
SCENARIO(end_with_a_stuck_kernel) {
    spin(do_some_work(), NULL, GPUSIM_FOREVER);
    say_ready();
    end_by(text_argument(0));
}

static void *watch(void *unused) {
    await_test();
    end_by(text_argument(0));
    return unused;
}

/* Argument, if any: how a watchdog thread ends it when the test says so. The first pause lets the
 * collector read the finished work. */
SCENARIO(stuck_in_a_sync) {
    CUfunction kernel = do_some_work();
    sleep_ms(300);
    if (text_argument(0)) {
        start_thread(watch, NULL);
    }
    gputime_begin("stuck");
    spin(kernel, NULL, LONG_NS);
    say_ready();
    CHECK(cuCtxSynchronize());
}

SCENARIO(idle) {
    do_some_work();
    say_ready();
    await_test();
    say("went on");
}

static CUcontext shared_context;
static CUfunction shared_kernel;
static atomic_int launchers;

static void *launch_for_ever(void *unused) {
    CHECK(cuCtxSetCurrent(shared_context));
    CUstream stream = new_stream();
    for (int i = 0;; i++) {
        gputime_begin("busy");
        free(strdup("so that a signal may find malloc's lock held"));
        if (try_spin(shared_kernel, stream, US) != CUDA_SUCCESS ||
            (i % 64 == 0 && cuStreamSynchronize(stream) != CUDA_SUCCESS)) {
            pause();
        }
        gputime_end();
        launchers += i == 0;
    }
    return unused;
}

/* Argument, if any: how it ends while the other threads are launching. */
SCENARIO(busy) {
    shared_context = use_device(0);
    shared_kernel = do_some_work();
    start_thread(launch_for_ever, NULL);
    start_thread(launch_for_ever, NULL);
    while (launchers < 2) {
        sleep_ms(1);
    }
    say_ready();
    if (text_argument(0)) {
        end_by(text_argument(0));
    }
    launch_for_ever(NULL);
}

static struct sigaction previous;
static volatile sig_atomic_t caught;

static void handle(int number) {
    if (argument_is(1, "chain") && previous.sa_handler != SIG_DFL) {
        previous.sa_handler(number);
    }
    say("handled");
    caught = true;
    if (argument_is(1, "default") || argument_is(1, "restore")) {
        sigaction(number, argument_is(1, "restore") ? &previous : &(struct sigaction){0}, NULL);
        EXPECT(raise(number) == 0);
    } else if (argument_is(1, "_exit")) {
        _exit(7);
    }
}

/* Arguments: whether its SIGTERM handler goes in before or after the first launch; what the handler
 * does: return, chain, default, restore or _exit. */
SCENARIO(own_handler) {
    struct sigaction action = {.sa_handler = handle};
    if (argument_is(0, "after")) {
        do_some_work();
    }
    CHECK(sigaction(SIGTERM, &action, &previous));
    if (argument_is(0, "before")) {
        do_some_work();
    }
    say_ready();
    while (!caught) {
        sleep_ms(1);
    }
    /* ThreadSanitizer delivers a signal that the handler raised only at a later call. */
    sleep_ms(1);
    do_some_work();
    say("went on");
}

/* Arguments: how it ends; what its SIGABRT handler does, as above. */
SCENARIO(own_abort_handler) {
    do_some_work();
    CHECK(sigaction(SIGABRT, &(struct sigaction){.sa_handler = handle}, &previous));
    end_by(text_argument(0));
}

SCENARIO(ignoring) {
    signal(SIGTERM, SIG_IGN);
    do_some_work();
    CHECK(kill(getpid(), SIGTERM));
    do_some_work();
}

static sigset_t block(int number) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    CHECK(pthread_sigmask(SIG_BLOCK, &set, NULL));
    return set;
}

/* A server that takes SIGTERM with sigwait, and sends it to itself. Argument: whether it sets the
 * default action first. */
SCENARIO(sigwait) {
    int number;
    sigset_t set = block(SIGTERM);
    do_some_work();
    if (argument(0, 0)) {
        signal(SIGTERM, SIG_DFL);
    }
    CHECK(kill(getpid(), SIGTERM));
    CHECK(sigwait(&set, &number));
    do_some_work();
}

/* An event loop that lets signals in only while it sleeps. */
SCENARIO(ppoll) {
    sigset_t none;
    sigemptyset(&none);
    block(SIGTERM);
    do_some_work();
    say_ready();
    ppoll(NULL, 0, &(struct timespec){.tv_sec = 30}, &none);
    say("went on");
}

static void list_caught_signals(const char *when) {
    printf("%s:", when);
    for (int number = 1; number < 32; number++) {
        /* A sanitizer catches the faults. */
        if (number != SIGSEGV && number != SIGBUS && number != SIGFPE && is_caught(number)) {
            printf(" %d", number);
        }
    }
    printf("\n");
}

SCENARIO(dispositions) {
    list_caught_signals("before");
    do_some_work();
    list_caught_signals("after");
}

static void *work_alone(void *unused) {
    sleep_ms(100);
    do_some_work();
    printf("worker done\n");
    return unused;
}

SCENARIO(first_thread_exits) {
    do_some_work();
    start_thread(work_alone, NULL);
    pthread_exit(NULL);
}

static void *load_library(void *unused) {
    EXPECT(dlopen(text_argument(0), RTLD_NOW | RTLD_GLOBAL));
    gputime_begin("loader");
    gputime_end();
    return unused;
}

/* Argument: the library, which a thread loads and uses before it ends. */
SCENARIO(loaded_by_a_passing_thread) {
    CHECK(pthread_join(start_thread(load_library, NULL), NULL));
    sleep_ms(300);
    say("went on");
    exit(7);
}

static void work_at_exit(void) {
    gputime_begin("cleanup");
    spin(shared_kernel, NULL, MS);
    CHECK(cuCtxSynchronize());
    CHECK(cuDevicePrimaryCtxRelease(0));
    gputime_end();
}

/* Registered before the first launch, so it runs after the library's own handler. */
SCENARIO(work_in_an_exit_handler) {
    use_device(0);
    shared_kernel = spin_kernel("spin");
    CHECK(atexit(work_at_exit));
    spin(shared_kernel, NULL, MS);
}

/* Arguments: the program to become, and by which call. */
SCENARIO(exec) {
    do_some_work();
    say_ready();
    await_test();
    char *path = (char *)text_argument(0);
    if (argument_is(1, "execlp")) {
        execlp(path, path, "dispositions", (char *)NULL);
    } else if (argument_is(1, "execle")) {
        execle(path, path, "dispositions", (char *)NULL, environ);
    } else if (argument_is(1, "execvpe")) {
        execvpe(path, (char *[]){path, "dispositions", NULL}, environ);
    } else if (argument_is(1, "fexecve")) {
        fexecve(open(path, O_RDONLY), (char *[]){path, "dispositions", NULL}, environ);
    } else {
        execl(path, path, "dispositions", (char *)NULL);
    }
    say("went on");
    do_some_work();
}

static void *end_a_moment_later(void *unused) {
    sleep_ms(200);
    end_by(text_argument(0));
    return unused;
}

/* Without the library, the process is gone long before the other threads end it. */
SCENARIO(return_before_other_threads_end_it) {
    spin(do_some_work(), NULL, 800 * MS);
    for (int i = 0; i < 3; i++) {
        start_thread(end_a_moment_later, NULL);
    }
    exit(0);
}

static void *synchronise(void *context) {
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuCtxSynchronize());
    return NULL;
}

SCENARIO(threads_stuck_in_a_sync) {
    spin(do_some_work(), NULL, GPUSIM_FOREVER);
    for (int i = 0; i < 3; i++) {
        start_thread(synchronise, use_device(0));
    }
    say_ready();
    await_test();
}

static void *set_default_for_ever(void *unused) {
    for (;;) {
        EXPECT(signal(SIGTERM, SIG_DFL) == SIG_DFL);
    }
    return unused;
}

SCENARIO(setting_the_default) {
    do_some_work();
    start_thread(set_default_for_ever, NULL);
    say_ready();
    set_default_for_ever(NULL);
}

static void end_on_small_stack(int number) {
    (void)number;
    argument_is(0, "raise") ? (void)raise(SIGABRT) : abort();
}

/* Arguments: abort or raise, which a crash handler calls; the bytes of that handler's stack. */
SCENARIO(small_stack) {
    size_t page = (size_t)getpagesize();
    stack_t stack = {.ss_size = argument(1, 0)};
    char *memory = mmap(NULL, page + stack.ss_size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    stack.ss_sp = memory + page;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    CHECK(mprotect(memory, page, PROT_NONE) || sigaltstack(&stack, NULL));
    struct sigaction action = {.sa_handler = end_on_small_stack, .sa_flags = SA_ONSTACK};
    CHECK(sigaction(SIGURG, &action, NULL));
    do_some_work();
    /* So that the handler's calls are bound already: binding one takes much stack. */
    EXPECT(!argument_is(0, "") && raise(0) == 0);
    raise(SIGURG);
}

static void *hand_over(void *left) {
    sleep_ms(100);
    if (left) {
        start_thread(hand_over, (char *)left - 1);
    } else {
        work_alone(NULL);
    }
    return NULL;
}

/* Each thread starts the next and ends. */
SCENARIO(relay_after_the_first_thread) {
    do_some_work();
    start_thread(hand_over, (void *)5);
    pthread_exit(NULL);
}

/* Argument: the library. It is opened late, and so can't see the default action being put back. */
SCENARIO(default_put_back_unseen) {
    load_library(NULL);
    signal(SIGTERM, SIG_DFL);
    while (!is_caught(SIGTERM)) {
        sleep_ms(1);
    }
    say_ready();
    await_test();
}

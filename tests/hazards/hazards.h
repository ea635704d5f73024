/* What the hazard scenarios share. None of it needs the simulator. */
#ifndef HAZARDS_H
#define HAZARDS_H

#include "scenario.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define EXPECT(condition) scenario_check(!(condition), #condition)

/* One line on stdout, at once, and from a signal handler too. */
static inline void say(const char *text) {
    struct iovec parts[] = {{(char *)text, strlen(text)}, {"\n", 1}};
    EXPECT(writev(STDOUT_FILENO, parts, 2) > 0);
}

static inline bool argument_is(int index, const char *word) {
    return text_argument(index) && strcmp(text_argument(index), word) == 0;
}

/* Real time, also under the virtual clock. */
static inline void sleep_ms(unsigned ms) {
    usleep(ms * 1000);
}

/* Tells the test that it may send its signal. ThreadSanitizer can lose one that arrives during a
 * thread's first blocking call, so that call is made here. */
static inline void say_ready(void) {
    sleep_ms(1);
    say("ready");
}

/* Returns when the test closes stdin or sends a byte. It wakes now and then, since
 * ThreadSanitizer holds a signal back until the thread's next call. */
static inline void await_test(void) {
    while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 10) <= 0) {
    }
}

/* Asks the kernel, since libc's calls don't show the library's handlers. */
static inline bool is_caught(int number) {
    sighandler_t action[4];
    EXPECT(syscall(SYS_rt_sigaction, number, NULL, action, 8) == 0);
    return action[0] != SIG_DFL && action[0] != SIG_IGN;
}

static inline pthread_t start_thread(void *(*run)(void *), void *data) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run, data));
    return thread;
}

static inline void spin_times(CUfunction kernel, CUstream stream, uint64_t count, uint64_t ns) {
    for (uint64_t i = 0; i < count; i++) {
        spin(kernel, stream, ns);
    }
}

/* Three launches of "spin" on device 0, finished. */
static inline CUfunction do_some_work(void) {
    use_device(0);
    CUfunction kernel = spin_kernel("spin");
    spin_times(kernel, NULL, 3, MS);
    CHECK(cuCtxSynchronize());
    return kernel;
}

static inline CUcontext new_context(int device) {
    CUcontext context;
    CHECK(cuInit(0));
    CHECK(cuCtxCreate(&context, NULL, 0, device));
    return context;
}

static inline size_t node_count(CUgraph graph) {
    size_t count = 0;
    CHECK(cuGraphGetNodes(graph, NULL, &count));
    return count;
}

static inline CUgraphExec instantiate(CUgraph graph) {
    CUgraphExec executable;
    CHECK(cuGraphInstantiateWithFlags(&executable, graph, 0));
    CHECK(cuGraphDestroy(graph));
    return executable;
}

#endif

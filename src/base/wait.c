#include "base/wait.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static _Atomic unsigned spawned;

uint64_t deadline_in(uint64_t ns) {
    struct timespec now = {0};
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND_NS + (uint64_t)now.tv_nsec + ns;
}

bool deadline_passed(uint64_t deadline) {
    return deadline_in(0) >= deadline;
}

bool wait_while_equal(wait_word *word, uint32_t value, uint64_t deadline) {
    int saved_errno = errno;
    uint64_t left;
    while (atomic_load(word) == value && (left = excess(deadline, deadline_in(0))) > 0) {
        struct timespec span = {(time_t)(left / SECOND_NS), (long)(left % SECOND_NS)};
        syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, &span, NULL, 0);
    }
    errno = saved_errno;
    return atomic_load(word) != value;
}

void wait_until(uint64_t deadline) {
    wait_word never = 0;
    wait_while_equal(&never, 0, deadline);
}

void wait_bump(wait_word *word) {
    int saved_errno = errno;
    atomic_fetch_add(word, 1);
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
    errno = saved_errno;
}

bool thread_spawn(void *(*run)(void *), const char *name) {
    sigset_t all;
    sigset_t before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(&thread, NULL, run, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started) {
        atomic_fetch_add(&spawned, 1);
        int cancel_state;
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
        pthread_setname_np(thread, name);
        pthread_setcancelstate(cancel_state, NULL);
        pthread_detach(thread);
    }
    return started;
}

unsigned threads_spawned(void) {
    return LOAD(spawned);
}

void threads_forget(void) {
    STORE(spawned, 0);
}

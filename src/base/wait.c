#include "base/wait.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define OWN_THREAD_LIMIT 16

static struct own_thread {
    void *(*run)(void *);
    _Atomic bool taken;
    _Atomic int id;
    /* libc allocates a table of thread-local storage for each thread, and keeps only a pointer past
     * its first entry. For a thread that still runs at exit, valgrind calls that a leak of the
     * program's, unless something points at the table's start. */
    const char *volatile storage_table;
} own_threads[OWN_THREAD_LIMIT];
static _Atomic unsigned spawned;
static THREAD_LOCAL struct own_thread *this_own_thread;

/* The ELF ABI fixes where the thread control block has that pointer. The table moves as it grows.
 */
static void point_at_storage_table(struct own_thread *thread) {
    const char *table;
#if defined(__x86_64__)
    __asm__ volatile("mov %%fs:8, %0" : "=r"(table));
#else
    table = *(const char *const *)__builtin_thread_pointer();
#endif
    thread->storage_table = table - 2 * sizeof(void *);
}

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
    if (this_own_thread) {
        point_at_storage_table(this_own_thread);
    }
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

static void *run_own_thread(void *data) {
    struct own_thread *thread = this_own_thread = data;
    STORE(thread->id, (int)syscall(SYS_gettid));
    point_at_storage_table(thread);
    thread->run(NULL);
    atomic_fetch_sub(&spawned, 1);
    STORE(thread->id, 0);
    STORE(thread->taken, false);
    return NULL;
}

bool thread_spawn(void *(*run)(void *), const char *name) {
    struct own_thread *own = own_threads;
    while (atomic_exchange(&own->taken, true)) {
        if (++own == own_threads + OWN_THREAD_LIMIT) {
            return false;
        }
    }
    own->run = run;
    sigset_t all;
    sigset_t before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(&thread, NULL, run_own_thread, own) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started) {
        atomic_fetch_add(&spawned, 1);
        int cancel_state;
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
        pthread_setname_np(thread, name);
        pthread_setcancelstate(cancel_state, NULL);
        pthread_detach(thread);
    } else {
        STORE(own->taken, false);
    }
    return started;
}

unsigned threads_spawned(void) {
    return LOAD(spawned);
}

bool thread_is_ours(int id) {
    for (size_t i = 0; i < OWN_THREAD_LIMIT; i++) {
        if (LOAD(own_threads[i].id) == id) {
            return true;
        }
    }
    return false;
}

void threads_forget(void) {
    for (size_t i = 0; i < OWN_THREAD_LIMIT; i++) {
        STORE(own_threads[i].id, 0);
        STORE(own_threads[i].taken, false);
    }
    STORE(spawned, 0);
}

/* A program that is signalled while it holds the locks that a careless handler would take. */
#include "hazards.h"

#include <link.h>
#include <sched.h>

static atomic_bool frozen;

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t nmemb, size_t size);

static void wait_if_frozen(void) {
    while (frozen) {
        pause();
    }
}

void *malloc(size_t size) {
    wait_if_frozen();
    return __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size) {
    wait_if_frozen();
    return __libc_calloc(nmemb, size);
}
#endif

static int hold(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)object;
    (void)size;
    (void)unused;
    flockfile(stdout);
    flockfile(stderr);
    frozen = true;
    say_ready();
    await_test();
    return 1;
}

static void *hold_every_lock(void *unused) {
    dl_iterate_phdr(hold, NULL);
    return unused;
}

/* The C++ name makes the collector want the dynamic linker and malloc. */
SCENARIO(held) {
    use_device(0);
    spin_times(spin_kernel("_Z4spinm"), NULL, 3, MS);
    CHECK(cuCtxSynchronize());
    CHECK(pthread_join(start_thread(hold_every_lock, NULL), NULL));
}

static _Thread_local bool signal_at_next_lock;

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
/* The signal comes just as the library has got one of its locks. */
int pthread_mutex_lock(pthread_mutex_t *mutex) {
    while (pthread_mutex_trylock(mutex) != 0) {
        sched_yield();
    }
    if (signal_at_next_lock) {
        syscall(SYS_tgkill, getpid(), syscall(SYS_gettid), SIGTERM);
    }
    return 0;
}
#endif

/* A timer's interval is pending, so the collector wants the lock that a tracker's calls take. */
SCENARIO(signal_on_the_holder) {
    gputime_timer *timer;
    gputime_tracker *tracker;
    struct gputime_progress progress;
    CUfunction kernel = do_some_work();
    CHECK(gputime_timer_new(&timer, "timer", 0));
    CHECK(gputime_tracker_new(&tracker, NULL, GPUTIME_TRAIN, 0, 0));
    CHECK(gputime_timer_start(timer));
    spin_times(kernel, NULL, 2, 40 * MS);
    CHECK(gputime_timer_stop(timer));
    signal_at_next_lock = true;
    gputime_tracker_read(tracker, &progress);
}

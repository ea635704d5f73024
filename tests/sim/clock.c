/* libgpusim_clock.so: a monotonic clock that moves only when told to, so that a busy machine can't
 * fail a timing test. All threads share it. Sanitizers and allocators call in before any
 * constructor has run, so the other clocks are reached by system call, not through dlsym. */
#include "gpusim.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NS_PER_S UINT64_C(1000000000)

/* Not zero, which callers use for "never". */
static _Atomic uint64_t virtual_ns = 1000 * NS_PER_S;

static uint64_t to_ns(const struct timespec *time) {
    return (uint64_t)time->tv_sec * NS_PER_S + (uint64_t)time->tv_nsec;
}

static struct timespec to_timespec(uint64_t ns) {
    return (struct timespec){(time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S)};
}

static void advance(uint64_t ns, bool absolute) {
    if (!absolute) {
        atomic_fetch_add(&virtual_ns, ns);
        return;
    }
    uint64_t now = atomic_load(&virtual_ns);
    while (now < ns && !atomic_compare_exchange_weak(&virtual_ns, &now, ns)) {
    }
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    if (clock != CLOCK_MONOTONIC && clock != CLOCK_MONOTONIC_RAW) {
        return (int)syscall(SYS_clock_gettime, clock, time);
    }
    *time = to_timespec(atomic_load(&virtual_ns));
    return 0;
}

int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
                    struct timespec *left) {
    if (clock == GPUSIM_VIRTUAL_CLOCK) {
        advance(to_ns(time), flags & TIMER_ABSTIME);
        return 0;
    }
    /* The caller worked this deadline out from virtual time, which means nothing to the kernel. */
    struct timespec span;
    if (clock == CLOCK_MONOTONIC && (flags & TIMER_ABSTIME)) {
        uint64_t now = atomic_load(&virtual_ns);
        span = to_timespec(to_ns(time) > now ? to_ns(time) - now : 0);
        time = &span;
        flags = 0;
        left = NULL;
    }
    int saved_errno = errno;
    int error = syscall(SYS_clock_nanosleep, clock, flags, time, left) == 0 ? 0 : errno;
    errno = saved_errno;
    return error;
}

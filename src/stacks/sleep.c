#include "stacks/sleep.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The same on every architecture, and missing from older headers. */
#define CLOSE_RANGE_CALL 436
#define EPOLL_PWAIT2_CALL 441
#define CLOSE_RANGE_UNSHARES 2

static bool has_own_descriptors;

/* A descriptor that the sampler opened could take a number that the program is about to use, so it
 * leaves the program's table for an empty one. That needs Linux 5.9. */
void sleep_prepare(void) {
    has_own_descriptors = syscall(CLOSE_RANGE_CALL, 0U, ~0U, CLOSE_RANGE_UNSHARES) == 0;
}

/* By the descriptor's link. A stat would make NFS flush the file that the program is writing. */
static enum activity activity_on(uint32_t tid, unsigned long fd, bool reads) {
    char path[64];
    char target[8] = "";
    snprintf(path, sizeof path, "/proc/self/task/%u/fd/%lu", tid, fd);
    syscall(SYS_readlinkat, AT_FDCWD, path, target, sizeof target - 1);
    if (target[0] == '/' && strncmp(target, "/dev/", strlen("/dev/")) != 0) {
        return ACTIVITY_FILE;
    }
    return reads && strcmp(target, "socket:") == 0 ? ACTIVITY_SOCKET : ACTIVITY_NONE;
}

/* A select or a poll of no descriptor is a plain sleep, as in Python 3.10's time.sleep. */
static enum activity activity_in(uint32_t tid, long call, unsigned long first,
                                 unsigned long second) {
    switch (call) {
    case SYS_accept:
    case SYS_accept4:
        return ACTIVITY_REQUEST;
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_epoll_pwait:
    case EPOLL_PWAIT2_CALL:
#ifdef __x86_64__
    case SYS_epoll_wait:
#endif
        return ACTIVITY_SOCKET;
    case SYS_pselect6:
#ifdef __x86_64__
    case SYS_select:
#endif
        return first > 0 ? ACTIVITY_SOCKET : ACTIVITY_NONE;
    case SYS_ppoll:
#ifdef __x86_64__
    case SYS_poll:
#endif
        return second > 0 ? ACTIVITY_SOCKET : ACTIVITY_NONE;
    case SYS_futex:
    case SYS_wait4:
    case SYS_waitid:
        return ACTIVITY_THREAD;
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
        return activity_on(tid, first, true);
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_fsync:
    case SYS_fdatasync:
        return activity_on(tid, first, false);
    default:
        return ACTIVITY_NONE;
    }
}

/* The file holds "running", or the call's number and its arguments. System calls are made directly,
 * since a library that watches the program's descriptors knows nothing of ours. */
struct sleep sleep_of(uint32_t tid) {
    char path[64];
    char text[64] = "";
    snprintf(path, sizeof path, "/proc/self/task/%u/syscall", tid);
    long fd = has_own_descriptors ? syscall(SYS_openat, AT_FDCWD, path, O_RDONLY) : -1;
    if (fd >= 0) {
        syscall(SYS_read, fd, text, sizeof text - 1);
        syscall(SYS_close, fd);
    }
    char *next = text;
    long call = strtol(text, &next, 10);
    if (next == text) {
        return (struct sleep){.asleep = strncmp(text, "running", strlen("running")) != 0};
    }
    unsigned long first = strtoul(next, &next, 16);
    return (struct sleep){true, activity_in(tid, call, first, strtoul(next, NULL, 16))};
}

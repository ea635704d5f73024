#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#include "faults.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

void (*before_library_call)(const char *name);

static bool is_library(const void *caller) {
    Dl_info info;
    return dladdr(caller, &info) && strstr(info.dli_fname, "libgputime");
}

static void log_call(const char *name, long bytes) {
    const char *path = getenv("FAULT_LOG");
    if (path) {
        char line[128];
        bool first = syscall(SYS_gettid) == syscall(SYS_getpid);
        int length =
            snprintf(line, sizeof line, "%s %ld %s\n", name, bytes, first ? "first" : "other");
        long fd = syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_APPEND, 0666);
        syscall(SYS_write, fd, line, length);
        syscall(SYS_close, fd);
    }
}

static bool fails(const char *name, long bytes, const void *caller) {
    static atomic_long calls;
    if (!is_library(caller)) {
        return false;
    }
    if (before_library_call) {
        before_library_call(name);
    }
    log_call(name, bytes);
    const char *fault = getenv("FAULT");
    size_t length = strlen(name);
    if (!fault || strncmp(fault, name, length) != 0 || fault[length] != ':') {
        return false;
    }
    char *end;
    long first = strtol(fault + length + 1, &end, 10);
    long number = ++calls;
    return number == first || (*end == '+' && number > first);
}

/* All of these take and return words, so one signature forwards any of them. The assembler name
 * keeps each clear of libc's declaration. */
typedef long (*any_call)(long, long, long, long, long, long);
#define INJECT(name, bytes, on_failure)                                                \
    long inject_##name(long a, long b, long c, long d, long e, long f) __asm__(#name); \
    long inject_##name(long a, long b, long c, long d, long e, long f) {               \
        static _Atomic(any_call) next;                                                 \
        if (!next) {                                                                   \
            next = (any_call)dlsym(RTLD_NEXT, #name);                                  \
        }                                                                              \
        if (fails(#name, bytes, __builtin_return_address(0))) {                        \
            return on_failure;                                                         \
        }                                                                              \
        return next(a, b, c, d, e, f);                                                 \
    }

static long refuse(int error) {
    errno = error;
    return -1;
}

INJECT(mmap64, b, refuse(ENOMEM))
INJECT(munmap, b, refuse(ENOMEM))
INJECT(pthread_create, 0, EAGAIN)
INJECT(pthread_key_create, 0, EAGAIN)
INJECT(pthread_setspecific, 0, ENOMEM)
INJECT(__cxa_atexit, 0, refuse(ENOMEM))
INJECT(__cxa_at_quick_exit, 0, refuse(ENOMEM))
INJECT(getrandom, 0, refuse(ENOSYS))
INJECT(mkdir, 0, refuse(EROFS))
INJECT(open64, 0, refuse(EROFS))
INJECT(fcntl64, 0, refuse(EMFILE))
INJECT(write, c, refuse(ENOSPC))
INJECT(close, 0, (syscall(SYS_close, a), refuse(EDQUOT)))
INJECT(read, 0, refuse(EIO))
INJECT(stat64, 0, refuse(EACCES))
INJECT(fstat64, 0, refuse(EIO))
INJECT(uname, 0, refuse(EPERM))
INJECT(rename, 0, refuse(EIO))

/* The library's only use of malloc is through this. */
char *__cxa_demangle(const char *symbol, char *buffer, size_t *length, int *status) {
    (void)buffer;
    (void)length;
    *status = fails("__cxa_demangle", 0, __builtin_return_address(0)) ? -1 : 0;
    return *status == 0 ? strdup(symbol) : NULL;
}

pid_t getpid(void) {
    const char *pid = getenv("FAULT_PID");
    return (pid_t)(pid && is_library(__builtin_return_address(0)) ? strtol(pid, NULL, 10)
                                                                  : syscall(SYS_getpid));
}

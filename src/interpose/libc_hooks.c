/* The calls by which a program ends without running its exit handlers. */
#include "base/symbols.h"
#include "interpose/entry.h"
#include "process/ending.h"
#include "process/life.h"
#include "process/signals.h"
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Found at load, since these are called from signal handlers and after vfork. Until then the
 * system calls stand in. */
static void (*next_exit)(int);
static void (*next_abort)(void);
static int (*next_kill)(pid_t, int);
static int (*next_raise)(int);

__attribute__((constructor)) static void find_next_definitions(void) {
    next_exit = (void (*)(int))symbols_find(RTLD_NEXT, "_exit");
    next_abort = (void (*)(void))symbols_find(RTLD_NEXT, "abort");
    next_kill = (int (*)(pid_t, int))symbols_find(RTLD_NEXT, "kill");
    next_raise = (int (*)(int))symbols_find(RTLD_NEXT, "raise");
}

EXPORTED void _exit(int status) {
    ending_by_immediate_exit("_exit");
    if (next_exit) {
        next_exit(status);
    }
    for (;;) {
        syscall(SYS_exit_group, status);
    }
}

EXPORTED void _Exit(int status) {
    _exit(status);
}

/* Not declared as never returning, so that the compiler ends it with a jump and a core dump shows
 * no frame of ours. */
EXPORTED void wrap_abort(void) __asm__("abort");
void wrap_abort(void) {
    signals_before_abort();
    (next_abort ? next_abort : (void (*)(void))symbols_find(RTLD_NEXT, "abort"))();
}

EXPORTED int kill(pid_t pid, int sig) {
    if (life_owes_report() && (pid == life_pid || pid == 0 || pid == -getpgrp())) {
        signals_before_self_signal(sig);
    }
    return next_kill ? next_kill(pid, sig) : (int)syscall(SYS_kill, pid, sig);
}

EXPORTED int raise(int sig) {
    signals_before_self_signal(sig);
    return next_raise ? next_raise(sig)
                      : (int)syscall(SYS_tgkill, getpid(), syscall(SYS_gettid), sig);
}

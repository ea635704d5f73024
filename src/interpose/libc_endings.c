/* The calls by which a program ends without running its exit handlers. */
#include "interpose/libc_next.h"
#include "process/ending.h"
#include "process/life.h"
#include "process/signals.h"
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

DECLARE_NEXT(_exit, void, int)
DECLARE_NEXT(abort, void, void)
DECLARE_NEXT(__assert_fail, void, const char *, const char *, unsigned, const char *)
DECLARE_NEXT(kill, int, pid_t, int)
DECLARE_NEXT(raise, int, int)

EXPORTED void _exit(int status) {
    ending_by_immediate_exit("_exit");
    next__exit()(status);
    __builtin_unreachable();
}

EXPORTED void _Exit(int status) {
    _exit(status);
}

/* These two are not declared as never returning, so that the compiler ends them with a jump and a
 * core dump shows no frame of ours. */
EXPORTED void wrap_abort(void) __asm__("abort");
void wrap_abort(void) {
    signals_before_abort();
    next_abort()();
}

/* libc's own call of abort passes our wrapper by. */
EXPORTED void wrap_assert_fail(const char *claim, const char *file, unsigned line,
                               const char *function) __asm__("__assert_fail");
void wrap_assert_fail(const char *claim, const char *file, unsigned line, const char *function) {
    signals_before_abort();
    next___assert_fail()(claim, file, line, function);
}

EXPORTED int kill(pid_t pid, int sig) {
    if (life_owes_report() && (pid == life_pid || pid == 0 || pid == -getpgrp())) {
        signals_before_self_signal(sig);
    }
    return next_kill()(pid, sig);
}

EXPORTED int raise(int sig) {
    signals_before_self_signal(sig);
    return next_raise()(sig);
}

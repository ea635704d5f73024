#include "process/signals.h"

#include "base/settings.h"
#include "process/ending.h"
#include "process/life.h"
#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

static const struct {
    int number;
    const char *name;
} fatal[] = {{SIGTERM, "SIGTERM"}, {SIGINT, "SIGINT"}, {SIGABRT, "SIGABRT"}, {SIGHUP, "SIGHUP"}};

static _Atomic bool installed;

static bool action_is(int number, void (*handler)(int)) {
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == handler;
}

static void set_action(int number, void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = handler ? SA_RESTART : 0};
    sigemptyset(&action.sa_mask);
    sigaction(number, &action, NULL);
}

static void report_ending_by(int number) {
    for (size_t i = 0; i < LENGTH(fatal); i++) {
        if (fatal[i].number == number) {
            ending_by_signal(fatal[i].name);
        }
    }
}

static void on_signal(int number) {
    int saved_errno = errno;
    /* Otherwise the program's own handler has chained to this one, and will decide what follows. */
    if (action_is(number, on_signal)) {
        report_ending_by(number);
        set_action(number, SIG_DFL);
        /* It arrives as this handler returns, so a core dump shows the program's own stack. */
        syscall(SYS_tgkill, getpid(), syscall(SYS_gettid), number);
    }
    errno = saved_errno;
}

void signals_install(void) {
    /* Process 1 ignores a signal that has the default action, so a handler would change that. */
    if (!settings.signals || getpid() == 1) {
        return;
    }
    for (size_t i = 0; i < LENGTH(fatal); i++) {
        if (action_is(fatal[i].number, SIG_DFL)) {
            set_action(fatal[i].number, on_signal);
        }
    }
    STORE(installed, true);
}

void signals_uninstall(void) {
    STORE(installed, false);
    for (size_t i = 0; i < LENGTH(fatal); i++) {
        if (action_is(fatal[i].number, on_signal)) {
            set_action(fatal[i].number, SIG_DFL);
        }
    }
}

void signals_before_self_signal(int number) {
    int saved_errno = errno;
    if (LOAD(installed) && action_is(number, SIG_DFL)) {
        report_ending_by(number);
    }
    errno = saved_errno;
}

#include "process/signals.h"

#include "base/settings.h"
#include "base/wait.h"
#include "process/ending.h"
#include "process/life.h"
#include "process/reporter.h"
#include "process/signal_actions.h"
#include <errno.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

/* SIGQUIT and SIGALRM are left out. They are what ends a stuck process, and a handler can't run on
 * a thread that is stuck in the kernel. */
static const struct {
    const char *name;
    int number;
    bool only_if_hidden; /* libraries claim these if they find them free */
} fatal[] = {{"SIGTERM", SIGTERM, false}, {"SIGINT", SIGINT, false},  {"SIGABRT", SIGABRT, false},
             {"SIGHUP", SIGHUP, false},   {"SIGUSR1", SIGUSR1, true}, {"SIGUSR2", SIGUSR2, true},
             {"SIGPIPE", SIGPIPE, true},  {"SIGXCPU", SIGXCPU, true}};

#define WATCH_PERIOD_NS (250 * MS_NS)

static _Atomic bool needs_watching;
/* The first signal to arrive. Without us, no later one would have been seen. */
static _Atomic int cause_of_death;

static const char *name_of(int number) {
    for (size_t i = 0; i < LENGTH(fatal); i++) {
        if (fatal[i].number == number) {
            return fatal[i].name;
        }
    }
    return NULL;
}

static void unblock(int number) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

static void report_and_die(int number) {
    int saved_errno = errno;
    int cause = number;
    int earlier = 0;
    if (life_owes_report() && !atomic_compare_exchange_strong(&cause_of_death, &earlier, number)) {
        cause = earlier;
    }
    ending_by_signal(name_of(cause));
    actions_give_up(cause);
    /* An abort's signal arrives as this handler returns, so that the core dump shows the program's
     * own stack. The others can't wait: ppoll and sigsuspend block them again. */
    if (cause != SIGABRT || number != SIGABRT) {
        unblock(cause);
    }
    syscall(SYS_tgkill, getpid(), syscall(SYS_gettid), cause);
    errno = saved_errno;
}

void signals_install(void) {
    /* Process 1 ignores a signal that has the default action, so a handler would change that. */
    if (!settings.signals || getpid() == 1) {
        return;
    }
    bool hidden = actions_start(report_and_die);
    for (size_t i = 0; i < LENGTH(fatal); i++) {
        if (hidden || !fatal[i].only_if_hidden) {
            actions_watch(fatal[i].number);
        }
    }
    STORE(needs_watching, !hidden);
    reporter_wake();
}

uint64_t signals_watch_again(void) {
    if (!LOAD(needs_watching) || ending_has_begun()) {
        return UINT64_MAX;
    }
    for (size_t i = 0; i < LENGTH(fatal); i++) {
        if (actions_is_watched(fatal[i].number) && actions_held(fatal[i].number) == HELD_DEFAULT) {
            actions_watch(fatal[i].number);
        }
    }
    return deadline_in(WATCH_PERIOD_NS);
}

void signals_uninstall(void) {
    STORE(needs_watching, false);
    STORE(cause_of_death, 0);
    actions_stop();
}

static bool is_blocked(int number) {
    sigset_t blocked;
    return pthread_sigmask(SIG_BLOCK, NULL, &blocked) == 0 && sigismember(&blocked, number) == 1;
}

/* A crash handler's stack may have no room for the kernel to start a second handler on it. */
static bool is_on_alternate_stack(void) {
    stack_t stack;
    return sigaltstack(NULL, &stack) == 0 && stack.ss_flags & SS_ONSTACK;
}

static void report_without_handler(int number) {
    ending_by_signal(name_of(number));
    actions_give_up(number);
}

void signals_before_self_signal(int number) {
    if (!actions_is_watched(number) || !life_owes_report()) {
        return;
    }
    int saved_errno = errno;
    enum action_held held = actions_held(number);
    /* A blocked signal may go to sigwait and end nothing, so the report waits for its delivery. */
    if (held == HELD_DEFAULT && is_blocked(number)) {
        actions_watch(number);
    } else if (held == HELD_DEFAULT ||
               (held == HELD_OURS && is_on_alternate_stack() && !is_blocked(number))) {
        report_without_handler(number);
    }
    errno = saved_errno;
}

void signals_before_interrupted_python_dies(void) {
    if (LOAD(needs_watching)) {
        ending_by_signal(name_of(SIGINT));
    }
}

void signals_before_abort(void) {
    if (!actions_is_watched(SIGABRT) || !life_owes_report()) {
        return;
    }
    if (actions_held(SIGABRT) != HELD_OURS) {
        ending_by_signal(name_of(SIGABRT));
    } else if (is_on_alternate_stack()) {
        report_without_handler(SIGABRT);
    }
}

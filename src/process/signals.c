#include "process/signals.h"

#include "base/settings.h"
#include "process/ending.h"
#include "process/life.h"
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

static const struct {
    int number;
    const char *name;
} fatal[] = {{SIGTERM, "SIGTERM"}, {SIGINT, "SIGINT"}, {SIGABRT, "SIGABRT"}, {SIGHUP, "SIGHUP"}};

static _Atomic bool installed;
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

static bool action_is(int number, void (*handler)(int)) {
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == handler;
}

static void restore_default(int number) {
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
}

static void unblock(int number) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

static void on_signal(int number) {
    int saved_errno = errno;
    /* Otherwise the program's own handler has chained to this one, and will decide what follows. */
    if (action_is(number, on_signal)) {
        int earlier = 0;
        int cause =
            atomic_compare_exchange_strong(&cause_of_death, &earlier, number) ? number : earlier;
        ending_by_signal(name_of(cause));
        restore_default(cause);
        /* An abort's signal arrives as this handler returns, so that the core dump shows the
         * program's own stack. The others can't wait: ppoll and sigsuspend block them again. */
        if (cause != SIGABRT || number != SIGABRT) {
            unblock(cause);
        }
        syscall(SYS_tgkill, getpid(), syscall(SYS_gettid), cause);
    }
    errno = saved_errno;
}

static void catch_if_default(int number) {
    struct sigaction ours = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    struct sigaction replaced;
    /* None of the program's handlers may run on a thread that should be dead already. */
    sigfillset(&ours.sa_mask);
    /* The second look is for a handler that another thread has put in since the first. */
    if (action_is(number, SIG_DFL) && sigaction(number, &ours, &replaced) == 0 &&
        replaced.sa_handler != SIG_DFL) {
        sigaction(number, &replaced, NULL);
    }
}

void signals_install(void) {
    /* Process 1 ignores a signal that has the default action, so a handler would change that. */
    if (!settings.signals || getpid() == 1) {
        return;
    }
    for (size_t i = 0; i < LENGTH(fatal); i++) {
        catch_if_default(fatal[i].number);
    }
    STORE(installed, true);
}

void signals_uninstall(void) {
    STORE(installed, false);
    STORE(cause_of_death, 0);
    for (size_t i = 0; i < LENGTH(fatal); i++) {
        if (action_is(fatal[i].number, on_signal)) {
            restore_default(fatal[i].number);
        }
    }
}

static bool is_blocked(int number) {
    sigset_t blocked;
    return pthread_sigmask(SIG_BLOCK, NULL, &blocked) == 0 && sigismember(&blocked, number) == 1;
}

void signals_before_self_signal(int number) {
    int saved_errno = errno;
    if (LOAD(installed) && name_of(number) && life_owes_report() && action_is(number, SIG_DFL)) {
        /* A blocked signal may go to sigwait and end nothing, so the report waits for its delivery.
         * SIGABRT can't: abort would put the default action back over our handler. */
        if (is_blocked(number) && number != SIGABRT) {
            catch_if_default(number);
        } else {
            ending_by_signal(name_of(number));
        }
    }
    errno = saved_errno;
}

void signals_before_abort(void) {
    if (LOAD(installed) && !action_is(SIGABRT, on_signal)) {
        ending_by_signal(name_of(SIGABRT));
    }
}

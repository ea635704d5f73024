/* Every libc call that tells or sets a signal's action; see process/signal_actions.h. */
#include "interpose/libc_next.h"
#include "process/signal_actions.h"
#include <pthread.h>

EARLY static inline bool in_use(void) {
    return __atomic_load_n(&actions_in_use, __ATOMIC_ACQUIRE);
}

/* The assembler names keep the exports clear of the header's redirections and deprecations. */
#define LIKE_SIGACTION(name)                                                                    \
    EXPORTED int wrap_##name(int, const struct sigaction *, struct sigaction *) __asm__(#name); \
    EARLY int wrap_##name(int number, const struct sigaction *wanted, struct sigaction *old) {  \
        return (in_use() ? actions_sigaction : next_sigaction())(number, wanted, old);          \
    }
DECLARE_NEXT(sigaction, int, int, const struct sigaction *, struct sigaction *)
LIKE_SIGACTION(sigaction)
LIKE_SIGACTION(__sigaction)

#define LIKE_SIGNAL(name, next)                                                            \
    EXPORTED sighandler_t wrap_##name(int, sighandler_t) __asm__(#name);                   \
    EARLY sighandler_t wrap_##name(int number, sighandler_t wanted) {                      \
        return in_use() ? actions_signal(next(), number, wanted) : next()(number, wanted); \
    }
DECLARE_NEXT(signal, sighandler_t, int, sighandler_t)
LIKE_SIGNAL(signal, next_signal)
LIKE_SIGNAL(bsd_signal, next_signal)
LIKE_SIGNAL(ssignal, next_signal)
DECLARE_NEXT(sysv_signal, sighandler_t, int, sighandler_t)
LIKE_SIGNAL(sysv_signal, next_sysv_signal)
LIKE_SIGNAL(__sysv_signal, next_sysv_signal)

DECLARE_NEXT(siginterrupt, int, int, int)
EXPORTED int wrap_siginterrupt(int number, int interrupts) __asm__("siginterrupt");
int wrap_siginterrupt(int number, int interrupts) {
    return in_use() ? actions_siginterrupt(next_siginterrupt(), number, interrupts)
                    : next_siginterrupt()(number, interrupts);
}

/* It also reads and changes the thread's mask, so libc's can't be called with all blocked. */
DECLARE_NEXT(sigset, sighandler_t, int, sighandler_t)
EXPORTED sighandler_t wrap_sigset(int number, sighandler_t wanted) __asm__("sigset");
sighandler_t wrap_sigset(int number, sighandler_t wanted) {
    if (!in_use() || !actions_is_watched(number)) {
        return next_sigset()(number, wanted);
    }
    struct sigaction old;
    bool holds = wanted == SIG_HOLD;
    if (actions_sigaction(number, holds ? NULL : &(struct sigaction){.sa_handler = wanted}, &old)) {
        return SIG_ERR;
    }
    sigset_t only;
    sigset_t before;
    sigemptyset(&only);
    sigaddset(&only, number);
    pthread_sigmask(holds ? SIG_BLOCK : SIG_UNBLOCK, &only, &before);
    return sigismember(&before, number) ? SIG_HOLD : old.sa_handler;
}

#include "process/signal_actions.h"

#include "base/symbols.h"
#include "base/wait.h"
#include "process/life.h"
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CLASSIC_SIGNALS 32
#define KERNEL_MASK_BYTES 8
#define TURN_PATIENCE_NS SECOND_NS

typedef void (*full_handler)(int, siginfo_t *, void *);

static struct watch {
    _Atomic bool watched;
    struct sigaction shown;         /* while the kernel holds in_place_of_default */
    _Atomic(full_handler) one_shot; /* while it holds in_place_of_one_shot */
} watches[CLASSIC_SIGNALS];

bool actions_in_use;
static bool is_hidden;
static sighandler_t report_and_die;
static int (*real_sigaction)(int, const struct sigaction *, struct sigaction *);

/* One thread changes actions at a time, with its signals blocked, since a handler may change them
 * too. The child of a vfork shares our memory but has actions of its own, so it takes no turn and
 * changes nothing here. */
static _Atomic bool turn_taken;
static THREAD_LOCAL bool has_turn;

struct turn {
    bool taken;
    sigset_t mask;
};

static void block_all(sigset_t *before) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, before);
}

static void await_turn(void) {
    uint64_t deadline = deadline_in(TURN_PATIENCE_NS);
    while (atomic_exchange(&turn_taken, true) && !deadline_passed(deadline)) {
        wait_until(deadline_in(20 * US_NS));
    }
}

/* Another interposer's `signal` may call `sigaction`, and so come back here. */
static void begin_turn(struct turn *turn) {
    if ((turn->taken = !has_turn && life_owes_report())) {
        block_all(&turn->mask);
        await_turn();
        has_turn = true;
    }
}

static void end_turn(const struct turn *turn) {
    if (turn->taken) {
        has_turn = false;
        STORE(turn_taken, false);
        pthread_sigmask(SIG_SETMASK, &turn->mask, NULL);
    }
}

/* Code that found this handler by a way that we don't see may chain to it from its own, and then
 * decides by itself whether to die. Only the kernel calls it with every signal blocked, so a
 * blocked SIGWINCH tells the two apart. */
static void in_place_of_default(int number) {
    sigset_t mask;
    bool from_kernel = is_hidden && pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0 &&
                       sigismember(&mask, SIGWINCH) == 1;
    if (from_kernel || actions_held(number) == HELD_OURS) {
        report_and_die(number);
    }
}

/* libc is given this where the program said SIG_DFL, until install_ours replaces it. So libc works
 * out the flags and mask that the program must be told of, and no moment is without a handler. */
static void standing_in(int number) {
    block_all(NULL);
    report_and_die(number);
}

static void install_ours(int number);

/* The kernel has just put the default action back, as SA_RESETHAND asks. */
static void in_place_of_one_shot(int number, siginfo_t *info, void *context) {
    full_handler handler = LOAD(watches[number].one_shot);
    struct turn turn;
    begin_turn(&turn);
    if (turn.taken) {
        install_ours(number);
    }
    end_turn(&turn);
    handler(number, info, context);
}

static bool is_one_shot(const struct sigaction *action) {
    return is_hidden && (unsigned)action->sa_flags & SA_RESETHAND &&
           action->sa_handler != SIG_IGN && action->sa_handler != in_place_of_default &&
           action->sa_sigaction != in_place_of_one_shot;
}

/* Puts in the handler of ours that the present action calls for, if any. */
static void install_ours(int number) {
    int saved_errno = errno;
    struct watch *watch = &watches[number];
    struct sigaction action;
    while (real_sigaction(number, NULL, &action) == 0) {
        sighandler_t seen = action.sa_handler;
        if (seen == SIG_DFL || seen == standing_in) {
            watch->shown = action;
            watch->shown.sa_handler = SIG_DFL;
            /* Go asks for the alternate stack, since its own stacks are too small for a handler. */
            action.sa_flags = SA_RESTART | (action.sa_flags & SA_ONSTACK);
            action.sa_handler = in_place_of_default;
            /* None of the program's handlers may run on a thread that should be dead already. */
            sigfillset(&action.sa_mask);
        } else if (is_one_shot(&action)) {
            STORE(watch->one_shot, action.sa_sigaction);
            action.sa_sigaction = in_place_of_one_shot;
        } else {
            break;
        }
        if (real_sigaction(number, &action, &action) != 0 || action.sa_handler == seen) {
            break;
        }
        /* The kernel, or code that we don't see, changed it since the first look. */
        real_sigaction(number, &action, NULL);
    }
    errno = saved_errno;
}

static void disguise(int number, struct sigaction *action) {
    if (action->sa_handler == in_place_of_default) {
        *action = watches[number].shown;
    } else if (action->sa_handler == standing_in) {
        action->sa_handler = SIG_DFL;
    } else if (action->sa_sigaction == in_place_of_one_shot) {
        action->sa_sigaction = LOAD(watches[number].one_shot);
    }
}

static sighandler_t substitute(const struct turn *turn, sighandler_t wanted) {
    return turn->taken && wanted == SIG_DFL ? standing_in : wanted;
}

/* ThreadSanitizer runs handlers at moments that are safe for it, and hangs if one gets past it. It
 * answers the program from a table of its own, so under it ours can't be hidden. */
bool actions_start(sighandler_t on_default) {
    void *sanitizers = symbols_find(RTLD_DEFAULT, "__tsan_init")
                           ? symbols_find(symbols_open_loaded(NULL), "sigaction")
                           : NULL;
    real_sigaction =
        (__typeof__(real_sigaction))(sanitizers ? sanitizers : symbols_find_next("sigaction"));
    report_and_die = on_default;
    is_hidden = !sanitizers && symbols_ahead_of_libc();
    __atomic_store_n(&actions_in_use, is_hidden, __ATOMIC_RELEASE);
    return is_hidden;
}

void actions_watch(int number) {
    struct turn turn;
    begin_turn(&turn);
    STORE(watches[number].watched, true);
    install_ours(number);
    end_turn(&turn);
}

bool actions_is_watched(int number) {
    return number > 0 && number < CLASSIC_SIGNALS && LOAD(watches[number].watched);
}

/* An action that was never set is all zeros, and libc would add a flag of its own to that. */
static void put_back(int number, const struct sigaction *action) {
    static const uint64_t zeros[4];
    if (is_hidden && action->sa_handler == SIG_DFL && action->sa_flags == 0 &&
        memcmp(&action->sa_mask, zeros, KERNEL_MASK_BYTES) == 0) {
        syscall(SYS_rt_sigaction, number, zeros, NULL, KERNEL_MASK_BYTES);
    } else {
        real_sigaction(number, action, NULL);
    }
}

void actions_stop(void) {
    for (int number = 1; number < CLASSIC_SIGNALS; number++) {
        struct sigaction action;
        if (actions_is_watched(number) && real_sigaction(number, NULL, &action) == 0) {
            sighandler_t held = action.sa_handler;
            disguise(number, &action);
            if (action.sa_handler != held) {
                put_back(number, &action);
            }
        }
        STORE(watches[number].watched, false);
    }
    STORE(turn_taken, false);
    __atomic_store_n(&actions_in_use, false, __ATOMIC_RELEASE);
}

enum action_held actions_held(int number) {
    struct sigaction action = {.sa_handler = SIG_IGN};
    real_sigaction(number, NULL, &action);
    bool ours = action.sa_handler == in_place_of_default || action.sa_handler == standing_in;
    return ours ? HELD_OURS : action.sa_handler == SIG_DFL ? HELD_DEFAULT : HELD_PROGRAMS;
}

void actions_give_up(int number) {
    static const struct sigaction default_action = {.sa_handler = SIG_DFL};
    if (!has_turn && life_owes_report()) {
        await_turn();
        has_turn = true;
    }
    real_sigaction(number, &default_action, NULL);
}

int actions_sigaction(int number, const struct sigaction *wanted, struct sigaction *old) {
    if (!actions_is_watched(number)) {
        return real_sigaction(number, wanted, old);
    }
    struct turn turn;
    struct sigaction given = wanted ? *wanted : (struct sigaction){0};
    begin_turn(&turn);
    given.sa_handler = substitute(&turn, given.sa_handler);
    int result = real_sigaction(number, wanted ? &given : NULL, old);
    if (result == 0 && old) {
        disguise(number, old);
    }
    if (turn.taken && wanted) {
        install_ours(number);
    }
    end_turn(&turn);
    return result;
}

sighandler_t actions_signal(sighandler_t (*real)(int, sighandler_t), int number,
                            sighandler_t wanted) {
    if (!actions_is_watched(number)) {
        return real(number, wanted);
    }
    struct turn turn;
    begin_turn(&turn);
    struct sigaction old = {.sa_handler = real(number, substitute(&turn, wanted))};
    disguise(number, &old);
    if (turn.taken) {
        install_ours(number);
    }
    end_turn(&turn);
    return old.sa_handler;
}

/* It edits the flags that the kernel holds, so those must be the program's meanwhile. */
int actions_siginterrupt(int (*real)(int, int), int number, int interrupts) {
    if (!actions_is_watched(number)) {
        return real(number, interrupts);
    }
    struct turn turn;
    begin_turn(&turn);
    if (turn.taken && actions_held(number) == HELD_OURS) {
        struct sigaction action = watches[number].shown;
        action.sa_handler = standing_in;
        real_sigaction(number, &action, NULL);
    }
    int result = real(number, interrupts);
    if (turn.taken) {
        install_ours(number);
    }
    end_turn(&turn);
    return result;
}

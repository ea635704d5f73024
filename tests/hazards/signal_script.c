/* Makes the signal calls that its arguments name, and prints every answer. Each argument is
 *
 *   CALL SIGNAL HANDLER FLAGS MASK */
#include "hazards.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/wait.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

extern sighandler_t bsd_signal(int number, sighandler_t handler);

static struct sigaction saved[NSIG];

static void note(int number) {
    dprintf(STDOUT_FILENO, "handled %d\n", number);
}

static void clean_up_and_die(int number) {
    note(number);
    signal(number, SIG_DFL);
    raise(number);
}

/* Passes the signal on to whatever was there before, as libraries do. */
static void chain(int number) {
    sighandler_t previous = saved[number].sa_handler;
    if (previous == SIG_DFL) {
        clean_up_and_die(number);
    } else if (previous != SIG_IGN && previous != chain) {
        previous(number);
    }
}

static void note_with_info(int number, siginfo_t *info, void *context) {
    dprintf(STDOUT_FILENO, "handled %d of %d, code %d, %d\n", number, info->si_signo, info->si_code,
            context != NULL);
}

static const sighandler_t handlers[] = {SIG_DFL, SIG_IGN, note,    clean_up_and_die,
                                        chain,   SIG_ERR, SIG_HOLD};

static int index_of(sighandler_t handler) {
    for (int i = 0; i < (int)(sizeof handlers / sizeof *handlers); i++) {
        if (handlers[i] == handler) {
            return i;
        }
    }
    return (void *)handler == (void *)note_with_info ? 100 : -1;
}

static void show(int result, const struct sigaction *action) {
    uint64_t mask;
    memcpy(&mask, &action->sa_mask, sizeof mask);
    dprintf(STDOUT_FILENO, "%d: handler %d, flags %x, mask %llx\n", result,
            index_of(action->sa_handler), action->sa_flags, (unsigned long long)mask);
}

static void query(int number) {
    struct sigaction action = {0};
    show(sigaction(number, NULL, &action), &action);
}

static void await_child(pid_t child) {
    int status = 0;
    EXPECT(waitpid(child, &status, 0) == child);
    dprintf(STDOUT_FILENO, "child %x\n", status);
}

/* The child's change must be its own, although it shares the parent's memory. */
static void change_in_vfork(int number, const struct sigaction *action) {
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork) */
    pid_t child = vfork();
    if (child == 0) {
        struct sigaction old;
        sigaction(number, action, &old);
        _exit(index_of(old.sa_handler));
    }
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork) */
    await_child(child);
}

#define IS(word) (strcmp(call, word) == 0)

static void perform(const char *call, int number, struct sigaction *action) {
    sighandler_t (*like_signal)(int, sighandler_t) = IS("signal")          ? signal
                                                     : IS("bsd_signal")    ? bsd_signal
                                                     : IS("ssignal")       ? ssignal
                                                     : IS("sysv_signal")   ? sysv_signal
                                                     : IS("__sysv_signal") ? __sysv_signal
                                                     : IS("sigset")        ? sigset
                                                                           : NULL;
    if (like_signal) {
        dprintf(STDOUT_FILENO, "was %d\n", index_of(like_signal(number, action->sa_handler)));
    } else if (IS("sigaction")) {
        if (action->sa_flags & SA_SIGINFO && action->sa_handler == note) {
            action->sa_sigaction = note_with_info;
        }
        show(sigaction(number, action, &saved[number]), &saved[number]);
    } else if (IS("restore")) {
        sigaction(number, &saved[number], NULL);
    } else if (IS("sigignore")) {
        sigignore(number);
    } else if (IS("siginterrupt")) {
        siginterrupt(number, !(action->sa_flags & SA_RESTART));
    } else if (IS("block")) {
        sighold(number);
    } else if (IS("unblock")) {
        sigrelse(number);
    } else if (IS("raise")) {
        raise(number);
    } else if (IS("kill")) {
        kill(getpid(), number);
    } else if (IS("outside")) {
        syscall(SYS_kill, getpid(), number);
    } else if (IS("abort")) {
        abort();
    } else if (IS("system")) {
        EXPECT(system("exit 0") == 0);
    } else if (IS("vfork")) {
        change_in_vfork(number, action);
    } else if (IS("fork")) {
        pid_t child = fork();
        if (child == 0) {
            query(number);
            raise(number);
            _exit(0);
        }
        await_child(child);
    } else {
        EXPECT(IS("use"));
        gputime_begin("used");
        gputime_end();
    }
}

SCENARIO(run) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (int i = 0; text_argument(i); i++) {
        char call[16];
        int number;
        int handler;
        unsigned flags;
        unsigned long long mask;
        EXPECT(sscanf(text_argument(i), "%15s%d%d%u%llu", call, &number, &handler, &flags, &mask) ==
               5);
        struct sigaction action = {.sa_handler = handlers[handler], .sa_flags = (int)flags};
        memcpy(&action.sa_mask, &mask, sizeof mask);
        errno = 0;
        perform(call, number, &action);
        dprintf(STDOUT_FILENO, "%s, errno %d\n", call, errno);
        query(number);
    }
}

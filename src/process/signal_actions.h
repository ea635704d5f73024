/* Keeps a handler of ours in place of a signal's default action, and hides it: the program sets and
 * is told its actions as if the library were not there. All of it is async-signal-safe. */
#ifndef PROCESS_SIGNAL_ACTIONS_H
#define PROCESS_SIGNAL_ACTIONS_H

#include <signal.h>
#include <stdbool.h>

/* False while nothing is being hidden, so that calls can go straight to libc. */
extern bool actions_in_use;

/* From now on, `on_default` gets the signal whenever the default action would. It runs with all
 * signals blocked. Returns whether the program's calls come through the functions below. */
bool actions_start(sighandler_t on_default);
void actions_watch(int number);
bool actions_is_watched(int number);

/* In the child of a fork: puts back the actions that the program believes it has. */
void actions_stop(void);

/* What the kernel holds for a watched signal. */
enum action_held {
    HELD_DEFAULT, /* set by a way that we don't see */
    HELD_OURS,    /* in place of the default action */
    HELD_PROGRAMS
};
enum action_held actions_held(int number);

/* Puts in the true default action. In the recording process no thread can change it for a second,
 * which is long enough to die of it. */
void actions_give_up(int number);

/* The program's calls. They take libc's function where there are several of a kind. */
int actions_sigaction(int number, const struct sigaction *wanted, struct sigaction *old);
sighandler_t actions_signal(sighandler_t (*real)(int, sighandler_t), int number,
                            sighandler_t wanted);
int actions_siginterrupt(int (*real)(int, int), int number, int interrupts);

#endif

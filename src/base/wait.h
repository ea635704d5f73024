/* Waiting between threads, always with a deadline, and the library's own threads. All but
 * thread_spawn are async-signal-safe, keep errno, and are not cancellation points. */
#ifndef BASE_WAIT_H
#define BASE_WAIT_H

#include "base/clock.h"

typedef _Atomic uint32_t wait_word;

/* Deadlines use the kernel's own clock: a program may replace clock_gettime, or freeze it. */
uint64_t deadline_in(uint64_t ns);
bool deadline_passed(uint64_t deadline);

/* Returns false if the word still has that value at the deadline. */
bool wait_while_equal(wait_word *word, uint32_t value, uint64_t deadline);
void wait_until(uint64_t deadline);

/* Adds one to the word and wakes all who wait on it. */
void wait_bump(wait_word *word);

/* Starts a detached thread that blocks all signals, so that the program's threads receive them. */
bool thread_spawn(void *(*run)(void *), const char *name);
unsigned threads_spawned(void); /* those that still run */
bool thread_is_ours(int id);
void threads_forget(void); /* in the child of a fork */

#endif

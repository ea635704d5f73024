/* libc ends a process with its last thread, but counts ours. So once the first thread has left by
 * pthread_exit, the reporter watches for the end of the others. */
#ifndef PROCESS_LAST_THREAD_H
#define PROCESS_LAST_THREAD_H

#include <stdbool.h>

/* At load, and in the child of a fork. */
void first_thread_watch(void);
bool first_thread_is_gone(void);

/* For the reporter, once the first thread is gone. Without /proc it takes several calls. */
bool only_our_threads_remain(void);

#endif

/* The profiles of a running process and of those below it, as files for load(). */
#ifndef CLI_RUNNING_H
#define CLI_RUNNING_H

#include "cli/files.h"
#include "cli/processes.h"

/* Ends the program, naming the cause, if there is no such process. */
pid_t running_pid_option(const char *value);

/* Whoever doesn't answer is named on stderr. The list is empty, and the cause named, if there is
 * nobody to ask. */
struct file_list running_fetch(pid_t pid, struct pool *pool);
void running_release(struct file_list *list);

bool running_has_ended(pid_t pid);

#endif

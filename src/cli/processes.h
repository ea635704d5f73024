/* What the system tells about this machine's processes, and which of them have a mailbox. */
#ifndef CLI_PROCESSES_H
#define CLI_PROCESSES_H

#include "base/pool.h"
#include <sys/types.h>

struct process {
    pid_t pid;
    pid_t parent;
    uid_t user;
    char state;  /* as ps shows it */
    int mailbox; /* the segment's id; only processes_profiled sets it */
};

struct process_list {
    struct process *items; /* by pid */
    size_t count;
};

/* False if there is none. A thread's id gives its process. */
bool process_read(pid_t pid, struct process *process);

/* Those of all users. */
struct process_list processes_profiled(struct pool *pool);

/* Whether it is that process, or was started by it at any remove. */
bool process_is_under(const struct process *process, pid_t ancestor);

bool process_is_readable(const struct process *process);
bool process_has_library(pid_t pid);
bool process_is_in_other_container(pid_t pid);

#endif

/* What /proc tells about a process. Any thread; nothing here allocates. */
#ifndef BASE_PROC_H
#define BASE_PROC_H

#include <stdbool.h>
#include <stdint.h>

struct proc_status {
    char state; /* of its first thread: 'Z' once that has ended */
    int parent;
    uint64_t threads;
    uint64_t start_ticks; /* tells it from an earlier process with the same pid */
};

/* A pid of 0 is this process. False if there is no such process, or no /proc. */
bool proc_read_status(int pid, struct proc_status *status);

/* A hash of this boot of the machine and this pid namespace: the place in which a pid has a
 * meaning. NULL if that is not known. */
#define PROC_PLACE_BYTES 17
const char *proc_place(char text[PROC_PLACE_BYTES]);

#endif

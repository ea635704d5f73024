#include "profile/liveness.h"

#include "base/proc.h"
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum liveness liveness_of(const struct profile_process *process) {
    char text[PROC_PLACE_BYTES];
    const char *here = process->place && process->pid > 0 ? proc_place(text) : NULL;
    if (!here || strcmp(here, process->place) != 0) {
        return LIVENESS_UNKNOWN;
    }
    struct proc_status status;
    if (!proc_read_status(process->pid, &status)) {
        /* /proc may be mounted so as to hide other users' processes. */
        bool absent = syscall(SYS_kill, process->pid, 0) != 0 && errno == ESRCH;
        return absent ? LIVENESS_GONE : LIVENESS_UNKNOWN;
    }
    bool unreaped = status.state == 'Z' && status.threads <= 1;
    bool replaced = process->start_ticks != 0 && status.start_ticks != process->start_ticks;
    return unreaped || replaced ? LIVENESS_GONE : LIVENESS_RUNNING;
}

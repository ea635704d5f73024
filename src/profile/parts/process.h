/* Which process a profile is of. */
#ifndef PROFILE_PARTS_PROCESS_H
#define PROFILE_PARTS_PROCESS_H

#include <stdbool.h>
#include <stdint.h>

enum liveness {
    LIVENESS_UNKNOWN,
    LIVENESS_RUNNING,
    LIVENESS_GONE
};

struct profile_process {
    int pid;
    const char *host;
    const char *command;
    uint64_t started_unix_ms;
    uint64_t written_unix_ms; /* the time of the profile */
    bool ranked;
    uint64_t rank;
    uint64_t world_size; /* 0 if not known */
    const char *job;     /* the same in all ranks of a job; NULL if not known */
    const char *master;  /* a hash of MASTER_ADDR, or NULL */
    uint64_t parent_pid; /* 0 if not known */
    bool worker;         /* forked by the parent, or started by its multiprocessing module */
    bool rank_inherited; /* a worker's rank is just its parent's */
    const char *place;   /* see proc_place; NULL if not known */
    uint64_t start_ticks;
    /* Not in the file: whoever reads a profile with no last report asks liveness_of. */
    enum liveness liveness;
};

#endif

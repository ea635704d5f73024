/* Which process a profile is of. */
#ifndef PROFILE_PARTS_PROCESS_H
#define PROFILE_PARTS_PROCESS_H

#include <stdbool.h>
#include <stdint.h>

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
};

#endif

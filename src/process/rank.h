/* This process's place in a job, from its launcher's variables. */
#ifndef PROCESS_RANK_H
#define PROCESS_RANK_H

#include <stdbool.h>
#include <stdint.h>

/* Each field is 0 where it is not known. */
struct rank {
    uint64_t launcher; /* whose variables gave the rest, counted from 1 */
    uint64_t number;
    uint64_t world_size;
    uint64_t job; /* these two are hashes */
    uint64_t master;
};

/* On a thread of the program: ours could meet an environment that is being changed. */
struct rank rank_read(void);

/* Takes NAME or NAME=VALUE. */
bool rank_depends_on(const char *assignment);

#endif

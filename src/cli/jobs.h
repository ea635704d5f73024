/* Which profiles belong together; docs/ranks.md has the rules. */
#ifndef CLI_JOBS_H
#define CLI_JOBS_H

#include "base/pool.h"
#include "profile/profile.h"

/* What tells jobs apart where their launchers' ids don't. Each includes the one before. */
enum split {
    SPLIT_NONE,
    SPLIT_BY_MASTER,
    SPLIT_BY_HOST
};

/* A process found in a file. A merged file has many. */
struct sighting {
    struct profile_process process;
    size_t file;
    bool in_merged_file;
    uint64_t launches;
    /* Set by jobs_find. */
    enum split split;
    bool repeated; /* another file has the same process */
    size_t job;    /* the index of its job */
    size_t age;    /* how many times its rank started again after it */
};

/* One run of a program, or one attempt of a run that was restarted. */
struct job {
    const struct profile_process *first; /* the one that started first */
    size_t processes;
    uint64_t latest_start_ms;
};

/* Returns the jobs, the oldest first. */
struct job **jobs_find(struct sighting *sightings, size_t count, size_t *job_count,
                       struct pool *pool);

#endif

/* Which profiles belong together; docs/ranks.md has the rules. */
#ifndef CLI_JOBS_H
#define CLI_JOBS_H

#include "base/pool.h"
#include "profile/profile.h"

/* A process found in a file. A merged file has many. */
struct sighting {
    struct profile_process process;
    size_t file;
    bool in_merged_file;
    /* Set by jobs_find. */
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

/* Whether their launchers say that they are of one job. It may still have run twice. */
bool same_launch(const struct profile_process *a, const struct profile_process *b);

/* Returns the jobs, the oldest first. */
struct job **jobs_find(struct sighting *sightings, size_t count, size_t *job_count,
                       struct pool *pool);

#endif

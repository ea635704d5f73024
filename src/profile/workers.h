/* Which of a merged profile's processes are ranks, and which only work for one. For the command. */
#ifndef PROFILE_WORKERS_H
#define PROFILE_WORKERS_H

#include "profile/builder.h"

/* Whether a process launched next to nothing beside another, as a script that probes the GPU before
 * it spawns its ranks. */
bool launches_are_trifling(uint64_t launches, uint64_t others);

/* Numbers the ranks that were spawned without a number. Then adds each worker's regions to its
 * rank's, and takes the worker off the list of members. */
void workers_fold(struct builder *builder);

#endif

/* Which of a merged profile's processes are ranks, and which only work for one. For the command. */
#ifndef PROFILE_WORKERS_H
#define PROFILE_WORKERS_H

#include "profile/builder.h"

/* Numbers the ranks that were spawned without a number. Then adds each worker's regions to its
 * rank's, and takes the worker off the list of members. */
void workers_fold(struct builder *builder);

#endif

/* What a merged profile keeps of one process. For the command. */
#ifndef PROFILE_MEMBER_H
#define PROFILE_MEMBER_H

#include "base/pool.h"
#include "profile/profile.h"

/* The result points into `profile`, which is sorted and not merged. */
struct profile_member member_of(const struct profile *profile, struct pool *pool);

/* A merge that an earlier release saved lacks the figures within the steps. The whole run's stand
 * in for them. */
void member_complete(struct profile_member *member);

/* The steps' own figures take such a graph as one collective; only the kernels' rows split it. */
bool collectives_in_graphs(const struct profile *profile);

#endif

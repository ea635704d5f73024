/* What a merged profile keeps of one process. For the command. */
#ifndef PROFILE_MEMBER_H
#define PROFILE_MEMBER_H

#include "base/pool.h"
#include "profile/profile.h"

/* The result points into `profile`, which is sorted and not merged. */
struct profile_member member_of(const struct profile *profile, struct pool *pool);

#endif

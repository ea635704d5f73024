/* A profile from what has been published so far. Any thread, at any moment: it takes no lock, and
 * calls neither malloc nor the driver. */
#ifndef SNAPSHOT_SNAPSHOT_H
#define SNAPSHOT_SNAPSHOT_H

#include "profile/profile.h"

/* Fills in all but the process's identity. Open regions and waits count up to `now_ns`. Returns
 * false if `memory` ran out. The profile points into the live tables too, so don't keep it. */
bool snapshot_take(struct profile *profile, struct arena *memory, uint64_t now_ns);

/* Frees the profile. One snapshot exists at a time. */
void snapshot_release(struct arena *memory);

#endif

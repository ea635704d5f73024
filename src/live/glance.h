/* What `gputime top` shows of a process: its last half minute. That is the present profile less a
 * digest of an earlier one. Both functions are for reporter_with_profile. */
#ifndef LIVE_GLANCE_H
#define LIVE_GLANCE_H

#include "base/clock.h"
#include "process/output.h"

#define GLANCE_DIGEST_EVERY_NS (10 * SECOND_NS)

void glance_keep_digest(const struct profile *profile, struct arena *scratch, void *unused);

/* Fills in a struct live_glance. */
void glance_take(const struct profile *profile, struct arena *scratch, void *glance);

#endif

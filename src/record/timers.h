/* Timers and trackers. */
#ifndef RECORD_TIMERS_H
#define RECORD_TIMERS_H

#include "device/context.h"
#include "profile/profile.h"

/* As in snapshot.h. */
bool timers_snapshot(struct profile *profile, struct arena *memory, uint64_t now_ns);
void timers_reset_after_fork(void);

#endif

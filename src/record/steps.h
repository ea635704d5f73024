/* The program's steps. Any thread. */
#ifndef RECORD_STEPS_H
#define RECORD_STEPS_H

#include "profile/profile.h"

void step_mark(void);

/* As in snapshot.h. */
bool steps_snapshot(struct profile *profile, struct arena *memory, uint64_t now_ns);
void steps_reset_after_fork(void);

#endif

/* Whether the process of a profile that has no last report is still there. */
#ifndef PROFILE_LIVENESS_H
#define PROFILE_LIVENESS_H

#include "profile/parts/process.h"

/* Only the machine and container in which it ran can tell. */
enum liveness liveness_of(const struct profile_process *process);

#endif

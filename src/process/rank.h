/* This process's place in a job, from its launcher's variables. */
#ifndef PROCESS_RANK_H
#define PROCESS_RANK_H

#include "profile/profile.h"

/* Fills in the rank, the world size, the job and the master. Call it before the program runs. */
void rank_read(struct profile_process *process);

#endif

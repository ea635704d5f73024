/* This process's file in GPUTIME_DIR. One thread at a time. */
#ifndef PROCESS_PROFILE_FILE_H
#define PROCESS_PROFILE_FILE_H

#include "profile/profile.h"
#include "report/out.h"

/* Replaces the file in one step, so that a reader or a SIGKILL finds the old one or the new one.
 * `out` lends its buffer. Returns 0, or an errno. */
int profile_file_save(const struct profile *profile, const char *folder, struct out *out);

void profile_file_reset_after_fork(void);

#endif

/* This process's file in GPUTIME_PROMETHEUS. One thread at a time. */
#ifndef PROCESS_METRICS_FILE_H
#define PROCESS_METRICS_FILE_H

#include "profile/profile.h"
#include "report/out.h"

/* Replaces the file, or removes it if the profile is complete. `out` lends its buffer. Returns 0,
 * or an errno. */
int metrics_file_save(const struct profile *profile, const char *folder, struct out *out,
                      struct arena *scratch);

#endif

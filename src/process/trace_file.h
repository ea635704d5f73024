/* This process's timeline in GPUTIME_DIR. One thread at a time. */
#ifndef PROCESS_TRACE_FILE_H
#define PROCESS_TRACE_FILE_H

#include "profile/profile.h"
#include "report/out.h"

/* Replaces the file, or warns once. Does nothing without GPUTIME_TRACE. `profile` is a fresh one;
 * `out` lends its buffer. */
void trace_file_save(const struct profile *profile, struct out *out, struct arena *scratch);

#endif

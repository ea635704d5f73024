/* Many profiles summed into one, which profile.h describes under `members`. For the command. */
#ifndef PROFILE_MERGE_H
#define PROFILE_MERGE_H

#include "profile/builder.h"

#define MERGE_MOST_BYTES UINT64_C(9000000000000000000)

/* Start from zeros, and don't move it. */
struct merge {
    struct builder sum;
    struct lookup rows;
    size_t history_member; /* from 1: the one whose history the sum has */
    bool bytes_cut;        /* a sum of bytes stopped at MERGE_MOST_BYTES */
    bool overflowed;       /* a sum no longer fits in 64 bits */
};

/* `profile` is sorted, and may be merged itself. Nothing of it is needed afterwards. */
void merge_add(struct merge *merge, const struct profile *profile);

/* After the last merge_add; it may set `overflowed` too. The result lives until merge_release. */
struct profile *merge_finish(struct merge *merge);
void merge_release(struct merge *merge);

#endif

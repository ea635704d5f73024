/* Ranks compared step by step, from their histories. For the command. */
#ifndef ANALYSIS_RANKS_STEPS_H
#define ANALYSIS_RANKS_STEPS_H

#include "analysis/ranks_groups.h"

/* The buckets that all of a group's ranks have, which cover the same steps. */
struct aligned {
    const struct member_bucket **buckets; /* the first bucket of each rank, then the second... */
    size_t count;
    size_t ranks;
};

struct aligned aligned_of(const struct group *group, struct pool *pool);
const struct member_bucket *aligned_bucket(const struct aligned *aligned, size_t bucket,
                                           size_t rank);

/* Whether each bucket's steps took about as long on all ranks, as the same steps do in lockstep. */
bool aligned_lengths_agree(const struct aligned *aligned);

/* Sets each peer's errors, stalls and part of late steps, and takes the stalls off its values. */
void aligned_compare(const struct group *group, const struct aligned *aligned, struct pool *pool);

/* Only the stalls, which show in the waits even of ranks that do other work. */
void aligned_find_stalls(const struct group *group, const struct aligned *aligned,
                         struct pool *pool);

/* How much longer the mean rank spends in a step's collectives than the rank that came last to
 * that step. 0 without a history. */
double aligned_waiting_ns(const struct aligned *aligned);

#endif

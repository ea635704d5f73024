/* Whether a job's ranks hold each other up, and how; docs/ranks.md has the rules. Every view takes
 * its conclusion from here. For the command. */
#ifndef ANALYSIS_RANKS_BALANCE_H
#define ANALYSIS_RANKS_BALANCE_H

#include "analysis/ranks_straggler.h"

/* Why the verdict is BALANCE_UNKNOWN. */
enum doubt {
    DOUBT_NONE,
    DOUBT_TOO_SHORT,
    DOUBT_NO_GPU_TIMES,
    DOUBT_GRAPHS,
    DOUBT_NONE_STANDS_OUT,
    DOUBT_MISSING_RANKS,
    DOUBT_NO_HISTORY,
    DOUBT_UNSEEN_WAITS,
};

/* Times are per step if `per_step`, else per run. */
struct balance {
    struct profile_balance summary;
    bool per_step;
    struct groups groups;
    struct stragglers stragglers;   /* the slowest first; only that one has its region and kernel */
    struct stragglers taking_turns; /* where only some ranks do */
    const struct peer **stalled;    /* the longest stalls first */
    size_t stalled_count;
    const struct group *heavier; /* the group with the most work, if it has much more; or NULL */
    struct straggler extra;      /* its first rank against the median of the other groups' ranks */
    enum doubt doubt;
    double doubt_ns;            /* the time that the doubt is about, or 0 */
    const struct peer *suspect; /* the rank that waits least, if that is by much; or NULL */
};

struct balance balance_of(const struct profile *profile, struct pool *pool);

/* Sets the profile's `balance`, and each member's `standing`. */
void balance_record(struct profile *profile);

#endif

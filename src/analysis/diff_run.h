/* One run's figures as the diff compares them: those of its mean process, per step or in all. */
#ifndef ANALYSIS_DIFF_RUN_H
#define ANALYSIS_DIFF_RUN_H

#include "analysis/diff.h"

struct amount {
    bool present;
    bool known;
    double ns;
    double calls;
    double launches;
    double deviation_ns; /* between the steps */
    double error_ns;     /* the standard error of an estimate */
    double periodic_ns;  /* what one of each periodic long step adds; not in the deviation */
};

/* By index. */
struct amounts {
    struct amount *kernels;
    struct amount *region_gpu; /* without collectives */
    struct amount *region_wall;
};

struct run {
    const struct profile *profile;
    double processes;
    double steps; /* of one process, that the spreads are between; 1 for a whole run */
    struct amount wall;
    struct amount gpu; /* without collectives */
    struct amount copies;
    struct amount idle;
    struct amounts whole;
    struct amounts rows; /* per step; `whole` again for a whole run */
};

/* Fills in the old and the new run, of which only the profiles are set. */
void diff_measure(struct run runs[2], bool per_step, const char *region, struct pool *pool);

/* Spreads add as they are, since a long step is mostly long in all of its parts. */
void amount_add(struct amount *sum, struct amount more);

/* Adds a row to the diff. */
struct change *diff_add(struct diff *diff, enum change_kind kind, const struct run runs[2],
                        const struct amount amounts[2], struct pool *pool);

#endif

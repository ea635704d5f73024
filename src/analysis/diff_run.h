/* One run's figures as the diff compares them. */
#ifndef ANALYSIS_DIFF_RUN_H
#define ANALYSIS_DIFF_RUN_H

#include "base/pool.h"
#include "profile/profile.h"

/* A row's time over a run. */
struct amount {
    bool present;
    bool known;
    double ns;
    double variance;
    double calls;
    double launches;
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
    double steps;
    struct amounts whole;
    struct amounts in_steps;
};

struct run diff_measure(const struct profile *profile, struct pool *pool);

struct amount amount_of_wall(const struct histogram *wall, double processes);
void amount_add(struct amount *sum, struct amount more, double scale);

#endif

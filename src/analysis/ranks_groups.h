/* Ranks that do the same work, with their figures made comparable. For the command. */
#ifndef ANALYSIS_RANKS_GROUPS_H
#define ANALYSIS_RANKS_GROUPS_H

#include "analysis/ranks.h"

/* A difference counts from this part of a step. */
#define RANKS_LEAST_PART 0.05

enum measure {
    MEASURE_GPU,  /* its own kernels */
    MEASURE_LEAD, /* its waits for other ranks, negated: the last to arrive has the highest */
    MEASURE_LOADER,
    MEASURE_CPU,
    MEASURE_COUNT
};

/* Times that a rank held the others up for a step's length or more. */
struct stalls {
    size_t count;
    double sum_ns;
    double longest_ns;
    uint64_t first_step; /* of the longest's bucket; 0 if not known */
    uint64_t steps;
};

/* Times are per step, or without steps, per run. */
struct peer {
    const struct profile_member *member;
    size_t group; /* from 1 */
    double scale; /* from the member's sums within the steps to such a time */
    bool recut;   /* its own steps are of another size, so its times are per step of the others */
    double wall_ns;
    double values_ns[MEASURE_COUNT];
    double errors_ns[MEASURE_COUNT]; /* the standard error of its difference from the others */
    /* From the steps' history, where there is one. */
    double late_part; /* of the steps in which it is late, or 0 */
    struct stalls stalls;
};

struct group {
    struct peer **peers; /* by rank */
    size_t count;
    double *values; /* scratch, one for each */
    double step_ns; /* the median */
};

struct groups {
    struct group all;
    struct group *each;
    size_t count;
};

/* Of the ranks that ran enough to go by. */
struct groups groups_of(const struct rank_set *set, struct pool *pool);

/* Two ranks' times in the kernels that both launch equally often. */
struct shared_work {
    double own_ns;
    double other_ns;
};
struct shared_work shared_work_of(const struct peer *peer, const struct peer *other);

/* These take the lower of two values, so that of two ranks the slower stands out. They sort. */
double quantile_of(double *values, size_t count, double part);
double median_of(double *values, size_t count);
double group_median(const struct group *group, enum measure measure);
/* The median distance from `median`. Overwrites the values. */
double median_deviation(double *values, size_t count, double median);

uint64_t whole_ns(double ns);

#endif

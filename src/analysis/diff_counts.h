/* Whether the runs' lengths alone can explain why a row has more calls per step in one of them. */
#ifndef ANALYSIS_DIFF_COUNTS_H
#define ANALYSIS_DIFF_COUNTS_H

/* Both are sums over the processes. */
struct counted {
    double calls;
    double steps;
    double processes;
};

enum count_cause {
    COUNT_IS_PER_STEP, /* the lengths explain nothing */
    COUNT_HAS_FIXED_PART,
    COUNT_MAY_BE_PERIODIC, /* done every so many steps; the runs stopped elsewhere in the period */
};

enum count_cause count_cause_of(struct counted a, struct counted b);

#endif

/* What changed between two runs, and whether it is a regression; docs/gate.md has the rules.
 * For the command. */
#ifndef ANALYSIS_DIFF_H
#define ANALYSIS_DIFF_H

#include "base/pool.h"
#include "profile/profile.h"

enum change_kind {
    /* The overall figures, which the gate judges. */
    CHANGE_WALL, /* of a step, or of the run */
    CHANGE_STEP_MEDIAN,
    CHANGE_GPU,
    CHANGE_COPIES,
    CHANGE_IDLE,
    /* The rows, which only explain. */
    CHANGE_REGION_WALL,
    CHANGE_REGION_GPU,
    CHANGE_KERNEL,
};

/* A figure of one run's mean process. */
struct side {
    bool present;
    bool known;
    double ns;
    double calls;
};

struct change {
    enum change_kind kind;
    const struct profile_region *region;
    const struct profile_kernel *kernel;
    bool renumbered; /* it stands for all kernels whose names differ from `kernel`'s in numbers */
    bool outside_steps; /* then its figures are of the whole run, though the others are per step */
    struct side old;
    struct side new;
    bool noise; /* the spread between the steps could explain it */
    /* Set by diff_judge. */
    bool fails;
    bool doubtful; /* it would fail, but for the noise */
    bool explains; /* a row that accounts for much of a failure */
};

enum diff_basis {
    BY_STEPS,
    BY_RUNS_WITHOUT_STEPS,
    BY_RUNS_WITH_UNLIKE_STEPS, /* the same work was cut into more steps */
};

struct diff {
    struct change *changes; /* by kind, and then the largest difference first */
    size_t count;
    enum diff_basis basis;
    bool unlike_steps; /* the steps were found, and differ both in size and in number */
    const char *region;
    const struct profile_finding *new_findings[FINDINGS_SHOWN];
    size_t new_finding_count;
    bool has_collectives; /* they are left out of the overall and the regions' GPU time */
};

/* With `region`, which may be NULL, only what ran inside the regions of that name is compared. */
struct diff diff_profiles(const struct profile *old, const struct profile *new, const char *region,
                          struct pool *pool);

/* Returns how many figures fail. */
size_t diff_judge(struct diff *diff, double limit_percent);

/* NULL unless both runs know that overall figure. */
const struct change *diff_overall(const struct diff *diff, enum change_kind kind);

bool change_is_comparable(const struct change *change);
double change_growth_ns(const struct change *change);

#endif

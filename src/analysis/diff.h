/* What changed between two runs, and whether it is a regression; docs/command.md has the rules.
 * For the command. */
#ifndef ANALYSIS_DIFF_H
#define ANALYSIS_DIFF_H

#include "base/pool.h"
#include "profile/profile.h"

enum change_kind {
    CHANGE_STEP_MEAN,
    CHANGE_STEP_MEDIAN,
    CHANGE_GPU_TOTAL,
    CHANGE_REGION_WALL,
    CHANGE_REGION_GPU,
    CHANGE_KERNEL,
};

/* A row's figure in one run: per step, or per call. */
struct side {
    bool present;
    bool known;
    double ns;
    double calls; /* per step; or in all, where the figure is per call */
};

struct change {
    enum change_kind kind;
    const struct profile_region *region;
    const struct profile_kernel *kernel;
    struct side old;
    struct side new;
    bool per_call;
    double impact_ns; /* the difference, over the whole of the new run */
    bool noise;       /* the calls' own spread could explain it */
    bool gated;       /* it matters enough to fail the gate */
};

struct diff {
    struct change *changes; /* by kind, and then the largest impact first */
    size_t count;
    bool per_step;
    bool has_collectives; /* they are left out of the total and the regions' GPU time */
};

struct diff diff_profiles(const struct profile *old, const struct profile *new, struct pool *pool);

bool change_is_comparable(const struct change *change);
bool change_fails(const struct change *change, double limit_percent);

#endif

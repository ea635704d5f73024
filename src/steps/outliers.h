/* Steps that are slower than those before them: the slowest, and those that come at even distances.
 * The history's buckets would average both away. */
#ifndef STEPS_OUTLIERS_H
#define STEPS_OUTLIERS_H

#include "steps/history.h"

/* So many slow steps in a row are the new usual. */
#define STREAK_LIMIT 8
#define UNEXPLAINED_LIMIT 32
#define RHYTHM_LIMIT 8
#define SLOWEST_LIMIT 12

/* One slow step, or the sum of several at even distances. */
struct outlier {
    uint64_t first_step;
    uint64_t last_step;
    uint64_t every;
    uint64_t count;
    uint64_t start_ns;
    union figures sum;
    union figures usual_sum;
    struct main_parts kernels; /* by how much each grew */
    struct main_parts regions;
};

struct outliers {
    union figures usual; /* a moving mean of the steps that were not slow */
    uint64_t spread_ns;  /* the same of their distance from it */
    struct main_parts usual_kernels;
    struct main_parts usual_regions;
    size_t streak_count;
    struct step streak[STREAK_LIMIT];
    uint64_t slow_count;
    uint64_t far_slower_count; /* those that vied for a place in `slowest`, and their extra time */
    uint64_t far_slower_ns;
    size_t unexplained_count;
    struct outlier unexplained[UNEXPLAINED_LIMIT]; /* by their number */
    struct outlier rhythms[RHYTHM_LIMIT];          /* unused ones have no count */
    struct outlier slowest[SLOWEST_LIMIT];
};

void outliers_begin(struct outliers *outliers, const struct step *usual, uint64_t spread_ns);
/* After the history has had it. */
void outliers_add(struct outliers *outliers, const struct step *step, struct history *history);
void outliers_end_streak(struct outliers *outliers, struct history *history);

/* Whether chance is unlikely to have made it, in a run of that many steps. */
bool rhythm_is_real(const struct outliers *outliers, const struct outlier *rhythm, uint64_t steps);
/* False where such steps are a part of the usual spread, as when batches differ in size. */
bool outlier_is_rare(const struct outliers *outliers, const struct outlier *slow, uint64_t steps);
bool rhythm_explains(const struct outlier *rhythm, const struct outlier *slow);

/* The mean time by which its steps were slower than usual. */
uint64_t outlier_extra_ns(const struct outlier *outlier);

#endif

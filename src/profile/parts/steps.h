/* A profile's steps, and the run over time. docs/steps.md has the rules. */
#ifndef PROFILE_PARTS_STEPS_H
#define PROFILE_PARTS_STEPS_H

#include "profile/histogram.h"
#include "profile/labels.h"

#define STEPS_MARKED "marked"
#define STEPS_FOUND "found"
#define HISTORY_BUCKETS 100
#define HISTORY_PARTS 8

/* What steps held: a sum, a mean or one step, as each use says. A step lasts until the work that
 * it launched has ended. GPU figures are summed over the devices. */
struct step_figures {
    uint64_t wall_ns;
    uint64_t busy_ns;
    uint64_t idle_ns;
    uint64_t idle_causes_ns[IDLE_CAUSE_COUNT];
    uint64_t kernel_ns; /* GPU time of kernels and graphs, with the collectives */
    uint64_t collective_ns;
    uint64_t copy_ns;
    uint64_t wait_ns;   /* in synchronisations and blocking copies, over all threads */
    uint64_t launch_ns; /* in the calls that launch or copy without blocking */
    uint64_t launches;
};

/* One device's time within the steady steps. The fields are those of a profile_device. */
struct step_device {
    uint64_t busy_ns;
    uint64_t idle_ns;
    uint64_t copy_only_ns;
    uint64_t collective_only_ns;
    uint64_t idle_causes_ns[IDLE_CAUSE_COUNT];
};

/* One of the main kernels or regions, which the history follows. */
struct step_part {
    const char *name; /* a kernel's, or a region's path */
    bool is_region;
};

/* Consecutive steady steps. Buckets end at multiples of a power of two. */
struct step_bucket {
    uint64_t first_step; /* from 1; the steps of start-up and warm-up have numbers too */
    uint64_t steps;
    uint64_t start_ns;   /* since the start of the profile's wall time, with any pauses */
    uint64_t max_ns;     /* the longest step */
    uint64_t slow_steps; /* those that stood out from their neighbours */
    uint64_t usual_ns;   /* the mean length of the others, without the profiler's cost */
    /* One of them, chosen by its number alone, so that all ranks of a job keep the same one. */
    uint64_t sample_step;
    uint64_t sample_collective_ns;
    struct step_figures mean;
    uint64_t parts_ns[HISTORY_PARTS]; /* the mean for each of `parts` */
};

/* A step that was far slower than those before it, or such steps at even distances. */
struct step_event {
    uint64_t first_step;
    uint64_t every; /* 0 for a single step */
    uint64_t count;
    uint64_t start_ns;         /* of the first, as in a bucket */
    struct step_figures mean;  /* of these steps */
    struct step_figures usual; /* of the steps before them */
    const char *kernel; /* one that only these steps launch, or else that grew most; or NULL */
    const char *region; /* the path of the one that grew most, or NULL */
};

struct profile_steps {
    uint64_t count;     /* what per-step figures are divided by */
    const char *source; /* STEPS_MARKED or STEPS_FOUND; NULL without steps, and in older files */
    struct histogram *wall;
    bool data_known;
    uint64_t data_ns;
    uint64_t samples;
    uint64_t warmup; /* GPUTIME_WARMUP */
    bool warming_up; /* it has not ended, so nothing was left out yet */

    /* The steady steps are those after start-up. While there are none, all that follows is 0. */
    uint64_t steady_count;
    bool gpu_known;                /* else their figures hold nothing about the GPU */
    struct step_figures steady;    /* the sum */
    struct step_figures deviation; /* the standard deviation between them */
    uint64_t startup_ns;           /* from the start of the wall time to the first of them */
    uint64_t other_ns;             /* after start-up and in no step, such as validation */
    uint64_t other_every;          /* the steps between such times, if they are regular; else 0 */
    uint64_t lost_count;    /* steps whose calls were lost: in `count`, but in no other figure */
    uint64_t inner_repeats; /* how often a shorter loop runs in each step, or 0 */
    /* A merged profile has its lowest rank's lists. */
    struct step_bucket *history; /* by first_step */
    size_t history_count;
    struct step_part *parts;
    size_t part_count;
    struct step_event *events;
    size_t event_count;
};

struct shape;
extern const struct shape step_figures_shape;
extern const struct shape step_device_shape;
extern const struct shape step_bucket_shape;

#endif

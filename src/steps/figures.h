/* Arithmetic on a step's figures, all of which are plain sums. */
#ifndef STEPS_FIGURES_H
#define STEPS_FIGURES_H

#include "profile/parts/steps.h"

#define FIGURE_COUNT (sizeof(struct step_figures) / sizeof(uint64_t))

union figures {
    struct step_figures named;
    uint64_t all[FIGURE_COUNT];
};

static inline void figures_add(union figures *into, const union figures *more) {
    for (size_t i = 0; i < FIGURE_COUNT; i++) {
        into->all[i] += more->all[i];
    }
}

static inline struct step_figures figures_mean(const union figures *sum, uint64_t count) {
    union figures mean;
    for (size_t i = 0; i < FIGURE_COUNT; i++) {
        mean.all[i] = (sum->all[i] + count / 2) / count;
    }
    return mean.named;
}

static inline void step_device_add(struct step_device *into, const struct step_device *more) {
    into->busy_ns += more->busy_ns;
    into->idle_ns += more->idle_ns;
    into->copy_only_ns += more->copy_only_ns;
    into->collective_only_ns += more->collective_only_ns;
    for (size_t cause = 0; cause < IDLE_CAUSE_COUNT; cause++) {
        into->idle_causes_ns[cause] += more->idle_causes_ns[cause];
    }
}

#endif

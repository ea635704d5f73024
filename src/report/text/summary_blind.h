/* The summary of a process whose CUDA calls were not seen. */
#ifndef REPORT_TEXT_SUMMARY_BLIND_H
#define REPORT_TEXT_SUMMARY_BLIND_H

#include "report/text/summary.h"

/* True where only the CPU's times are known, as in a program that runs without the preload. */
static inline bool summary_is_blind(const struct profile *profile) {
    return profile->backend == BACKEND_CPU && profile->launches.calls == 0;
}

static inline void summary_drop_unseen_cells(const struct profile *profile, struct grid_row *row,
                                             size_t cpu_cells) {
    for (size_t i = cpu_cells; summary_is_blind(profile) && i < GRID_MAX_CELLS; i++) {
        row->cells[i] = (struct figure){""};
    }
}

#endif

/* Pairs the kernels and regions of two runs. */
#ifndef ANALYSIS_DIFF_ROWS_H
#define ANALYSIS_DIFF_ROWS_H

#include "analysis/diff_run.h"

/* `runs` are the old and the new one. */
void diff_add_kernels(struct diff *diff, const struct run runs[2], struct pool *pool);
void diff_add_regions(struct diff *diff, const struct run runs[2], struct pool *pool);

#endif

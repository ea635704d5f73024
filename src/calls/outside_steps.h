/* What happens while no step is under way, such as start-up and validation, so that figures per
 * step can leave it out. Launches have sites of their own for it. Regions' figures are read where
 * the steps stop and start, which costs their hot path nothing: a call counts where it ends. */
#ifndef CALLS_OUTSIDE_STEPS_H
#define CALLS_OUTSIDE_STEPS_H

#include "state/region_tree.h"

/* A process starts outside the steps. marked_steps.c calls these three under its lock. */
void outside_steps_begin(void);
/* Where a step may begin: the regions' calls so far stay outside, and the end takes in the rest. */
void outside_steps_may_end(void);
void outside_steps_end(void);

/* For a snapshot, once the row has the region's totals. */
struct region_part outside_steps_of(const struct region *region, const struct profile_region *row);

#endif

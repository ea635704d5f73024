/* Looks for a loop among the pending calls. For the collector alone; docs/steps.md has the rule. */
#ifndef STEPS_SEARCH_H
#define STEPS_SEARCH_H

#include "base/clock.h"
#include "steps/repeats.h"

/* A loop with no wait and no copy with the host must run this long to be taken for steps. */
#define LEAST_LOOP_NS (500 * MS_NS)

enum search_need {
    SEARCH_AT_LEISURE, /* more calls may come, so take only what is plain already */
    SEARCH_BEFORE_THINNING,
    SEARCH_LAST,
};

/* Looks among the first `count` entries. */
bool search_for_loop(size_t count, enum search_need need, struct repeat *found);

#endif

/* The union of intervals that come in order of their starts. One thread adds; any may read the two
 * totals. */
#ifndef USAGE_INTERVAL_UNION_H
#define USAGE_INTERVAL_UNION_H

#include "base/counter.h"
#include <stdbool.h>

struct interval_union {
    counter busy_ns;
    counter idle_ns;
    bool begun;
    uint64_t first_ns;
    uint64_t frontier_ns;
    /* Idle time that a late interval may yet cover, taken as spread evenly over its range. */
    uint64_t doubt_ns;
    uint64_t doubt_from_ns;
    uint64_t doubt_to_ns;
};

enum gap_rule {
    GAP_COUNTS,
    GAP_IN_DOUBT, /* an interval that starts earlier may still come */
    GAP_IGNORED,
};

/* Returns the length of the gap before the interval, if that counts for certain. */
uint64_t union_add(struct interval_union *spans, uint64_t start_ns, uint64_t end_ns,
                   enum gap_rule rule);

/* No interval will start before that time any more. */
void union_complete_until(struct interval_union *spans, uint64_t until_ns);
void union_clear(struct interval_union *spans);

#endif

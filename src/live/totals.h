/* Running sums for gputime.metrics() and gputime top. The collector keeps them, and any thread
 * may read them without a lock. */
#ifndef LIVE_TOTALS_H
#define LIVE_TOTALS_H

#include <gputime_binding.h>

void totals_read(struct gputime_totals_ *totals);

/* The same for the program, which may have launched work since the collector last looked. */
void totals_read_fresh(struct gputime_totals_ *totals);

#endif

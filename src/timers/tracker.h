/* Trackers, as gputime.h describes them; none of these takes NULL for one. Any thread. */
#ifndef TIMERS_TRACKER_H
#define TIMERS_TRACKER_H

#include <gputime.h>
#include <stdbool.h>

gputime_tracker *tracker_new(const char *name, enum gputime_mode mode, uint64_t total,
                             uint64_t start, struct gputime_heap_ heap);
void tracker_free(gputime_tracker *tracker);

/* Unless it is `profiled`, the mark counts only for the tracker's own figures. */
void tracker_mark(gputime_tracker *tracker, enum gputime_mark mark, uint64_t count, bool profiled);
void tracker_read(gputime_tracker *tracker, struct gputime_progress *progress);

#endif

/* The pairs of events behind timers' GPU times: a fixed pool, and the list of those still to be
 * read. A pair outlives its timer, so that its time reaches the profile. Any thread. */
#ifndef TIMERS_INTERVALS_H
#define TIMERS_INTERVALS_H

#include "timers/rows.h"
#include "timers/stream.h"
#include "timers/trimmed_mean.h"

/* A timer's figures since its last reset, under timers_lock. */
struct timer_sums {
    uint64_t count;
    uint64_t cpu_ns;
    uint64_t gpu_ns;
    uint64_t elapsed_ns;
    bool gpu_missing;
    uint32_t pending;      /* intervals whose GPU time is still to come */
    struct spread *spread; /* NULL for a lone timer */
};

/* Adds one interval's GPU time, or else its CPU time in place of that. */
void sums_add_elapsed(struct timer_sums *sums, bool measured, uint64_t ns);

struct interval;

/* Records the start event. NULL during a capture, on an error, or if the pool is spent. */
struct interval *interval_open(const struct timer_stream *where);

/* Waits until the stream has come as far as now, and gives the time since the start or the last
 * lap. False if that can't be measured at present. */
bool interval_lap(struct interval *interval, uint64_t *ns);

/* Records the end event. If that fails, the interval must be dropped. */
bool interval_end(struct interval *interval);

/* Where an interval's time goes once it is read. */
struct interval_claim {
    struct timer_sums *sums; /* gets the time since the last lap, and `laps_ns` */
    uint64_t laps_ns;
    uint64_t cpu_ns;
    struct timer_row *row; /* gets the whole time; may be NULL */
};

/* These three need timers_lock. After the last, no pending interval adds to those sums. */
void interval_submit(struct interval *interval, struct interval_claim claim);
void interval_drop(struct interval *interval);
void intervals_disown(struct timer_sums *sums);

/* Reads all that are pending for those sums, waiting for them if need be. */
void intervals_read_for(struct timer_sums *sums);

#endif

/* The spread of a duration. One thread adds; any thread may read meanwhile.
 *
 * Values below 64 ns have a bucket each. Every later power of two has 32, so a bucket's middle is
 * within 1.6% of each value in it. The buckets are the same everywhere, so histograms merge
 * exactly. A group of 32 gets its memory on first use. */
#ifndef PROFILE_HISTOGRAM_H
#define PROFILE_HISTOGRAM_H

#include "base/arena.h"
#include <stdbool.h>

#define HISTOGRAM_GROUP 32U
#define HISTOGRAM_GROUPS 48U /* up to 2^52 ns, or 52 days */
#define HISTOGRAM_BUCKETS (HISTOGRAM_GROUP * HISTOGRAM_GROUPS)

struct histogram {
    counter count;
    counter sum_ns;
    counter min_ns;
    counter max_ns;
    counter unplaced; /* values that are in the four above, but for which no bucket was had */
    _Atomic(counter *) groups[HISTOGRAM_GROUPS];
    /* Only in one that was read from a file without buckets. */
    counter stated_p50_ns; /* 0 if the file has none, and after a merge with other values */
    counter stated_p99_ns;
    _Atomic bool bounds_unknown; /* min_ns and max_ns are only the least and the greatest mean */
};

counter *histogram_grow(struct histogram *histogram, unsigned group, struct arena *memory);
void histogram_clear(struct histogram *histogram);
void histogram_merge(struct histogram *into, const struct histogram *from, struct arena *memory);
uint64_t histogram_bucket_count(const struct histogram *histogram, unsigned bucket);
uint64_t histogram_bucket_floor_ns(unsigned bucket);

/* Whether min_ns and max_ns are those of its values. */
bool histogram_has_bounds(const struct histogram *histogram);

/* The nearest-rank percentile. False if there are no values, or if some were not placed and it was
 * not stated. */
bool histogram_percentile(const struct histogram *histogram, unsigned percent, uint64_t *ns);

static inline unsigned histogram_bucket(uint64_t ns) {
    unsigned shift = 58U - (unsigned)__builtin_clzll(ns | HISTOGRAM_GROUP);
    unsigned bucket = shift * HISTOGRAM_GROUP + (unsigned)(ns >> shift);
    return bucket < HISTOGRAM_BUCKETS ? bucket : HISTOGRAM_BUCKETS - 1;
}

static inline void histogram_place(struct histogram *histogram, unsigned bucket, uint64_t count,
                                   struct arena *memory) {
    counter *group = LOAD(histogram->groups[bucket / HISTOGRAM_GROUP]);
    if (UNLIKELY(!group)) {
        group = histogram_grow(histogram, bucket / HISTOGRAM_GROUP, memory);
    }
    counter_add_own(group ? &group[bucket % HISTOGRAM_GROUP] : &histogram->unplaced, count);
}

static inline void histogram_add_many(struct histogram *histogram, uint64_t ns, uint64_t count,
                                      struct arena *memory) {
    if (ns < LOAD(histogram->min_ns) || LOAD(histogram->count) == 0) {
        STORE(histogram->min_ns, ns);
    }
    if (ns > LOAD(histogram->max_ns)) {
        STORE(histogram->max_ns, ns);
    }
    histogram_place(histogram, histogram_bucket(ns), count, memory);
    counter_add_own(&histogram->sum_ns, ns * count);
    counter_add_own(&histogram->count, count);
}

static inline void histogram_add(struct histogram *histogram, uint64_t ns, struct arena *memory) {
    histogram_add_many(histogram, ns, 1, memory);
}

#endif

#include "profile/histogram.h"

counter *histogram_grow(struct histogram *histogram, unsigned group, struct arena *memory) {
    counter *buckets = arena_alloc(memory, HISTOGRAM_GROUP * sizeof *buckets);
    STORE(histogram->groups[group], buckets);
    return buckets;
}

void histogram_clear(struct histogram *histogram) {
    STORE(histogram->count, 0);
    STORE(histogram->sum_ns, 0);
    STORE(histogram->min_ns, 0);
    STORE(histogram->max_ns, 0);
    STORE(histogram->unplaced, 0);
    STORE(histogram->stated_p50_ns, 0);
    STORE(histogram->stated_p99_ns, 0);
    STORE(histogram->bounds_unknown, false);
    for (unsigned group = 0; group < HISTOGRAM_GROUPS; group++) {
        counter *buckets = LOAD(histogram->groups[group]);
        for (unsigned i = 0; buckets && i < HISTOGRAM_GROUP; i++) {
            STORE(buckets[i], 0);
        }
    }
}

uint64_t histogram_bucket_count(const struct histogram *histogram, unsigned bucket) {
    counter *group = LOAD(histogram->groups[bucket / HISTOGRAM_GROUP]);
    return group ? LOAD(group[bucket % HISTOGRAM_GROUP]) : 0;
}

uint64_t histogram_bucket_floor_ns(unsigned bucket) {
    unsigned group = bucket / HISTOGRAM_GROUP;
    return group == 0 ? bucket
                      : (uint64_t)(HISTOGRAM_GROUP + bucket % HISTOGRAM_GROUP) << (group - 1);
}

void histogram_merge(struct histogram *into, const struct histogram *from, struct arena *memory) {
    uint64_t count = LOAD(from->count);
    if (count == 0) {
        return;
    }
    bool first = LOAD(into->count) == 0;
    STORE(into->stated_p50_ns, first ? LOAD(from->stated_p50_ns) : 0);
    STORE(into->stated_p99_ns, first ? LOAD(from->stated_p99_ns) : 0);
    STORE(into->bounds_unknown, LOAD(into->bounds_unknown) || LOAD(from->bounds_unknown));
    if (first || LOAD(from->min_ns) < LOAD(into->min_ns)) {
        STORE(into->min_ns, LOAD(from->min_ns));
    }
    counter_raise(&into->max_ns, LOAD(from->max_ns));
    counter_add_own(&into->count, count);
    counter_add_own(&into->sum_ns, LOAD(from->sum_ns));
    counter_add_own(&into->unplaced, LOAD(from->unplaced));
    for (unsigned group = 0; group < HISTOGRAM_GROUPS; group++) {
        counter *buckets = LOAD(from->groups[group]);
        for (unsigned i = 0; buckets && i < HISTOGRAM_GROUP; i++) {
            histogram_place(into, group * HISTOGRAM_GROUP + i, LOAD(buckets[i]), memory);
        }
    }
}

bool histogram_has_bounds(const struct histogram *histogram) {
    return LOAD(histogram->count) > 0 && !LOAD(histogram->bounds_unknown);
}

bool histogram_percentile(const struct histogram *histogram, unsigned percent, uint64_t *ns) {
    uint64_t count = LOAD(histogram->count);
    if (count == 0 || LOAD(histogram->unplaced) > 0) {
        uint64_t stated_ns = percent == 50   ? LOAD(histogram->stated_p50_ns)
                             : percent == 99 ? LOAD(histogram->stated_p99_ns)
                                             : 0;
        *ns = stated_ns ? stated_ns : *ns;
        return stated_ns > 0;
    }
    uint64_t rank = (count * percent + 99) / 100;
    uint64_t min_ns = LOAD(histogram->min_ns);
    uint64_t max_ns = LOAD(histogram->max_ns);
    *ns = max_ns;
    uint64_t seen = 0;
    for (unsigned bucket = histogram_bucket(min_ns); rank < count && bucket < HISTOGRAM_BUCKETS;
         bucket++) {
        seen += histogram_bucket_count(histogram, bucket);
        if (seen >= rank) {
            uint64_t middle =
                (histogram_bucket_floor_ns(bucket) + histogram_bucket_floor_ns(bucket + 1)) / 2;
            *ns = middle < min_ns ? min_ns : middle > max_ns ? max_ns : middle;
            break;
        }
    }
    return true;
}

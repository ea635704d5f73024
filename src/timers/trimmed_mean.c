#include "timers/trimmed_mean.h"

#include "base/sort.h"
#include <string.h>

static void switch_to_buckets(struct spread *spread) {
    uint16_t places[SPREAD_EXACT];
    for (size_t i = 0; i < SPREAD_EXACT; i++) {
        places[i] = (uint16_t)histogram_bucket(spread->values_ns[i]);
    }
    memset(spread->buckets, 0, sizeof spread->buckets);
    for (size_t i = 0; i < SPREAD_EXACT; i++) {
        spread->buckets[places[i]]++;
    }
}

void spread_add(struct spread *spread, uint64_t ns) {
    if (spread->count < SPREAD_EXACT) {
        spread->values_ns[spread->count++] = ns;
        return;
    }
    if (spread->count++ == SPREAD_EXACT) {
        switch_to_buckets(spread);
    }
    if (++spread->buckets[histogram_bucket(ns)] == UINT32_MAX) {
        /* A mean depends only on the proportions. */
        for (size_t i = 0; i < LENGTH(spread->buckets); i++) {
            spread->buckets[i] /= 2;
        }
    }
}

static bool is_shorter(const void *a, const void *b) {
    return (uintptr_t)a < (uintptr_t)b;
}

static double exact_mean_ns(struct spread *spread) {
    _Static_assert(sizeof(void *) == sizeof(uint64_t), "values are sorted as pointers");
    sort_pointers(spread->values_ns, spread->count, is_shorter);
    uint64_t cut = spread->count / 10;
    uint64_t sum_ns = 0;
    for (uint64_t i = cut; i < spread->count - cut; i++) {
        sum_ns += spread->values_ns[i];
    }
    return (double)sum_ns / (double)(spread->count - 2 * cut);
}

static double bucket_mean_ns(const struct spread *spread) {
    uint64_t count = 0;
    for (size_t i = 0; i < LENGTH(spread->buckets); i++) {
        count += spread->buckets[i];
    }
    uint64_t cut = count / 10;
    uint64_t below = 0;
    double sum_ns = 0;
    for (unsigned i = 0; i < LENGTH(spread->buckets); below += spread->buckets[i++]) {
        uint64_t above = below + spread->buckets[i];
        uint64_t kept =
            excess(above < count - cut ? above : count - cut, below > cut ? below : cut);
        uint64_t ends_ns = histogram_bucket_floor_ns(i) + histogram_bucket_floor_ns(i + 1) - 1;
        sum_ns += (double)kept * (double)ends_ns / 2;
    }
    return sum_ns / (double)(count - 2 * cut);
}

double spread_trimmed_mean_ns(struct spread *spread) {
    return spread->count == 0              ? 0
           : spread->count <= SPREAD_EXACT ? exact_mean_ns(spread)
                                           : bucket_mean_ns(spread);
}

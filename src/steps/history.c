#include "steps/history.h"

static bool share_a_bucket(uint64_t a, uint64_t b, unsigned shift) {
    return (a - 1) >> shift == (b - 1) >> shift;
}

static uint64_t lot_of(uint64_t number) {
    return number * 0x9e3779b97f4a7c15;
}

static void offer_sample(struct bucket *bucket, uint64_t number, uint64_t collective_ns) {
    if (bucket->sample_step == 0 || lot_of(number) < lot_of(bucket->sample_step)) {
        bucket->sample_step = number;
        bucket->sample_collective_ns = collective_ns;
    }
}

static void merge(struct bucket *into, const struct bucket *next) {
    into->steps += next->steps;
    into->max_ns = greater(into->max_ns, next->max_ns);
    into->slow_steps += next->slow_steps;
    into->usual_ns += next->usual_ns;
    offer_sample(into, next->sample_step, next->sample_collective_ns);
    figures_add(&into->sum, &next->sum);
    main_parts_merge(&into->kernels, &next->kernels);
    main_parts_merge(&into->regions, &next->regions);
}

/* One pair at a time, the oldest first. So all buckets stay in use, and a profile's size doesn't
 * swing with the length of the run. */
static void merge_a_pair(struct history *history) {
    struct bucket *end = history->buckets + history->count;
    for (;; history->shift++) {
        for (struct bucket *bucket = history->buckets; bucket + 1 < end; bucket++) {
            if (share_a_bucket(bucket[0].first_step, bucket[1].first_step, history->shift + 1)) {
                merge(bucket, bucket + 1);
                memmove(bucket + 1, bucket + 2, (size_t)(end - bucket - 2) * sizeof *bucket);
                history->count--;
                return;
            }
        }
    }
}

static bool fits_last_bucket(const struct history *history, uint64_t number) {
    return history->count > 0 &&
           share_a_bucket(history->buckets[history->count - 1].first_step, number, history->shift);
}

void history_add(struct history *history, const struct step *step) {
    if (!fits_last_bucket(history, step->number)) {
        if (history->count == HISTORY_BUCKETS) {
            merge_a_pair(history);
        }
        history->buckets[history->count++] =
            (struct bucket){.first_step = step->number, .start_ns = step->start_ns};
    }
    struct bucket *bucket = &history->buckets[history->count - 1];
    bucket->steps++;
    bucket->usual_ns += step_net_ns(step);
    bucket->max_ns = greater(bucket->max_ns, step->figures.named.wall_ns);
    offer_sample(bucket, step->number, step->figures.named.collective_ns);
    figures_add(&bucket->sum, &step->figures);
    main_parts_merge(&bucket->kernels, &step->kernels);
    main_parts_merge(&bucket->regions, &step->regions);
}

void history_note_slow(struct history *history, const struct step *step) {
    struct bucket *bucket = &history->buckets[history->count - 1];
    while (bucket > history->buckets && bucket->first_step > step->number) {
        bucket--;
    }
    bucket->slow_steps++;
    bucket->usual_ns -= step_net_ns(step);
}

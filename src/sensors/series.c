/* Buckets merge in pairs when they run out. A profile always gets the same number of points from
 * them, so that its size doesn't depend on how long ago they last merged. */
#include "sensors/series.h"

#include "base/arena.h"
#include "base/hooks.h"
#include "base/wait.h"
#include "device/context.h"
#include <pthread.h>
#include <string.h>

#define BUCKETS ((size_t)4 * SERIES_POINTS)
#define LOCK_WAIT_NS (50 * MS_NS)

/* Of the readings that had the figure. A double, since a year of bytes overflows 64 bits. */
struct sum {
    double total;
    uint64_t count;
};

struct bucket {
    uint64_t first_ns;
    uint64_t last_ns;
    uint64_t readings;
    struct sum clock;
    struct sum power;
    struct sum temperature;
    struct sum memory;
    struct sum other_processes;
    uint64_t throttled[THROTTLE_COUNT];
    bool throttled_known;
};

struct series {
    uint32_t epoch;
    uint64_t readings_per_bucket;
    size_t count;
    struct profile_sensors last;
    struct bucket buckets[BUCKETS];
};

static struct arena memory = {.quota_bytes = 3 * MIB};
static _Atomic(struct series *) all_series[DEVICE_LIMIT];
/* Held only to add or copy, never across a call of NVML. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct sum sum_of(bool known, uint64_t value) {
    return (struct sum){known ? (double)value : 0, known};
}

static void sum_add(struct sum *into, struct sum more) {
    into->total += more.total;
    into->count += more.count;
}

static uint64_t mean_of(struct sum sum) {
    return sum.count ? (uint64_t)(sum.total / (double)sum.count + 0.5) : 0;
}

static struct bucket bucket_of(const struct sensor_point *point) {
    struct bucket bucket = {.first_ns = point->first_ns,
                            .last_ns = point->last_ns,
                            .readings = 1,
                            .clock = sum_of(point->clock_mhz > 0, point->clock_mhz),
                            .power = sum_of(point->power_mw > 0, point->power_mw),
                            .temperature = sum_of(point->temperature_c > 0, point->temperature_c),
                            .memory = sum_of(point->memory_bytes > 0, point->memory_bytes),
                            .other_processes =
                                sum_of(point->processes_known, point->other_processes),
                            .throttled_known = point->throttled_known};
    memcpy(bucket.throttled, point->throttled, sizeof bucket.throttled);
    return bucket;
}

static struct sensor_point point_of(const struct bucket *bucket, uint64_t origin_ns) {
    struct sensor_point point = {.first_ns = excess(bucket->first_ns, origin_ns),
                                 .last_ns = excess(bucket->last_ns, origin_ns),
                                 .readings = bucket->readings,
                                 .clock_mhz = mean_of(bucket->clock),
                                 .power_mw = mean_of(bucket->power),
                                 .temperature_c = mean_of(bucket->temperature),
                                 .memory_bytes = mean_of(bucket->memory),
                                 .other_processes = mean_of(bucket->other_processes),
                                 .processes_known = bucket->other_processes.count > 0,
                                 .throttled_known = bucket->throttled_known};
    memcpy(point.throttled, bucket->throttled, sizeof point.throttled);
    return point;
}

static void bucket_extend(struct bucket *into, const struct bucket *later) {
    into->last_ns = later->last_ns;
    into->readings += later->readings;
    sum_add(&into->clock, later->clock);
    sum_add(&into->power, later->power);
    sum_add(&into->temperature, later->temperature);
    sum_add(&into->memory, later->memory);
    sum_add(&into->other_processes, later->other_processes);
    into->throttled_known |= later->throttled_known;
    for (size_t reason = 0; reason < THROTTLE_COUNT; reason++) {
        into->throttled[reason] += later->throttled[reason];
    }
}

static void merge_pairs(struct series *series) {
    series->count /= 2;
    series->readings_per_bucket *= 2;
    for (size_t i = 0; i < series->count; i++) {
        series->buckets[i] = series->buckets[2 * i];
        bucket_extend(&series->buckets[i], &series->buckets[2 * i + 1]);
    }
}

void series_add(int index, const struct profile_sensors *reading, uint32_t epoch) {
    struct series *series = LOAD(all_series[index]);
    if (!series && !(series = arena_alloc(&memory, sizeof *series))) {
        return;
    }
    STORE(all_series[index], series);
    struct bucket bucket = bucket_of(&reading->latest);
    pthread_mutex_lock(&lock);
    if (series->count == 0 || series->epoch != epoch) {
        series->epoch = epoch;
        series->count = 0;
        series->readings_per_bucket = 1;
    }
    series->last = *reading;
    struct bucket *newest = series->count ? &series->buckets[series->count - 1] : NULL;
    if (newest && newest->readings < series->readings_per_bucket) {
        bucket_extend(newest, &bucket);
    } else {
        if (series->count == BUCKETS) {
            merge_pairs(series);
        }
        series->buckets[series->count++] = bucket;
    }
    pthread_mutex_unlock(&lock);
}

bool series_exists(int index) {
    return LOAD(all_series[index]) != NULL;
}

/* A fatal signal may have stopped another reader for good, so the wait has an end. */
static bool take_lock(void) {
    uint64_t deadline = deadline_in(LOCK_WAIT_NS);
    while (pthread_mutex_trylock(&lock) != 0) {
        if (deadline_passed(deadline)) {
            return false;
        }
        wait_until(deadline_in(MS_NS));
    }
    return true;
}

void series_copy(int index, uint32_t epoch, uint64_t origin_ns, struct profile_sensors *into) {
    const struct series *series = LOAD(all_series[index]);
    if (!series || !take_lock()) {
        return;
    }
    if (series->count > 0 && series->epoch == epoch) {
        struct sensor_point *points = into->history;
        size_t count = lesser(series->count, SERIES_POINTS);
        for (size_t i = 0; i < count; i++) {
            size_t next = series->count * i / count;
            struct bucket bucket = series->buckets[next++];
            for (; next < series->count * (i + 1) / count; next++) {
                bucket_extend(&bucket, &series->buckets[next]);
            }
            points[i] = point_of(&bucket, origin_ns);
        }
        *into = series->last;
        into->latest.first_ns = into->latest.last_ns = excess(into->latest.last_ns, origin_ns);
        into->history = points;
        into->point_count = count;
    }
    pthread_mutex_unlock(&lock);
}

static void reset_after_fork(void) {
    memset(all_series, 0, sizeof all_series);
    arena_release(&memory);
    pthread_mutex_init(&lock, NULL);
}
AFTER_FORK(reset_after_fork);

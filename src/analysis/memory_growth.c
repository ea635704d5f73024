/* Caching allocators grow in jumps and then level off, and some programs fill and free their memory
 * in cycles. A leak differs from both: it goes on at the same rate, up to a level not seen before.
 */
#include "analysis/memory_growth.h"

#include "base/counter.h"

#define PARTS 5
#define LEAST_GROWTH_BYTES (32e6)
/* How far the rate between two neighbouring parts may lie from that of the whole. */
#define RATE_FACTOR 2
/* Growth whose later half is slower than this, against its earlier half, is levelling off. */
#define LEAST_LATER_RATE 0.85

struct level {
    double ns;
    double bytes;
};

static struct level mean_level(const struct sensor_point *from, const struct sensor_point *to) {
    struct level sum = {0};
    for (const struct sensor_point *point = from; point < to; point++) {
        sum.ns += ((double)point->first_ns + (double)point->last_ns) / 2;
        sum.bytes += (double)point->memory_bytes;
    }
    return (struct level){sum.ns / (double)(to - from), sum.bytes / (double)(to - from)};
}

static double rate_between(struct level from, struct level to) {
    return to.ns > from.ns ? (to.bytes - from.bytes) / (to.ns - from.ns) : 0;
}

/* In bytes per ns; 0 unless the memory grows at much the same rate in all of these points. */
static double steady_rate(const struct sensor_point *points, size_t count) {
    for (size_t i = 0; i < count; i++) {
        /* Processes that start one after another take memory too. */
        if (points[i].memory_bytes == 0 || points[i].other_processes != points->other_processes) {
            return 0;
        }
    }
    struct level levels[PARTS];
    for (size_t part = 0; part < PARTS; part++) {
        levels[part] =
            mean_level(points + count * part / PARTS, points + count * (part + 1) / PARTS);
    }
    double rate = rate_between(levels[0], levels[PARTS - 1]);
    for (size_t part = 1; part < PARTS; part++) {
        double here = rate_between(levels[part - 1], levels[part]);
        if (here < rate / RATE_FACTOR || here > rate * RATE_FACTOR) {
            return 0;
        }
    }
    double later = rate_between(levels[PARTS / 2], levels[PARTS - 1]);
    bool lasts = later >= LEAST_LATER_RATE * rate_between(levels[0], levels[PARTS / 2]);
    /* Loading a large model looks like a leak too, until it stops. */
    struct level last = mean_level(points + count - 1, points + count);
    lasts = lasts && (last.ns <= levels[PARTS - 1].ns ||
                      rate_between(levels[PARTS - 1], last) >= rate / RATE_FACTOR);
    return lasts && levels[PARTS - 1].bytes - levels[0].bytes >= LEAST_GROWTH_BYTES ? later : 0;
}

/* Half of the growth must lie above all earlier levels, or it may be a cycle's rising side. */
static bool passes_earlier_levels(const struct sensor_point *points, size_t first, size_t count) {
    uint64_t halfway_bytes = points[(first + count) / 2].memory_bytes;
    for (size_t i = 0; i < first; i++) {
        if (points[i].memory_bytes > halfway_bytes) {
            return false;
        }
    }
    return true;
}

struct memory_growth memory_growth_find(const struct profile *profile,
                                        const struct profile_sensors *sensors) {
    const struct sensor_point *points = sensors->history;
    size_t count = sensors->point_count;
    for (; count > 0 && points->last_ns < profile->steps.startup_ns; count--) {
        points++;
    }
    /* A program that ends may have freed its memory before the last reading. */
    if (count > 1 && points[count - 1].memory_bytes < points[count - 2].memory_bytes) {
        count--;
    }
    /* A leak may begin late, so try the whole run, then less, down to the last 2/8. */
    for (size_t eighths = 8; eighths >= 2 && sensors->memory_limit_bytes > 0; eighths--) {
        size_t used = count * eighths / 8;
        double rate = used >= PARTS ? steady_rate(points + count - used, used) : 0;
        if (rate > 0 && passes_earlier_levels(points, count - used, count)) {
            struct level now = mean_level(points + count - 1, points + count);
            double full_ns = now.ns + ((double)sensors->memory_limit_bytes - now.bytes) / rate;
            double left_ns = full_ns - (double)profile->wall_ns - (double)profile->paused_ns;
            return left_ns >= (double)INT64_MAX
                       ? (struct memory_growth){.found = false}
                       : (struct memory_growth){true, rate, left_ns > 0 ? (uint64_t)left_ns : 0};
        }
    }
    return (struct memory_growth){.found = false};
}

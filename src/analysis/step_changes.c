#include "analysis/step_changes.h"

/* A change must be this large, this many standard errors, and last this long on either side. */
#define LEAST_CHANGE 0.04
#define LEAST_ERRORS 6.0
#define LEAST_STEPS 5
#define LEAST_BUCKETS 10
/* On an even slope, a range's halves differ by a quarter of what its neighbours do. */
#define LEAST_SLOPE 0.125
/* An event must cost one part in so many of the steps' time, or a second each time. */
#define RECURRING_SHARE 200
#define SINGLE_SHARE 500
#define NOTABLE_NS UINT64_C(1000000000)
#define LEAST_EXTRA_NS UINT64_C(1000000)

/* Buckets from one index up to another. */
struct range {
    size_t from;
    size_t to;
};

struct weighed {
    double steps;
    double ns;
};

static double usual_steps(const struct step_bucket *bucket) {
    return (double)excess(bucket->steps, bucket->slow_steps);
}

static struct weighed weigh(const struct step_bucket *history, struct range range) {
    struct weighed sum = {0, 0};
    for (size_t i = range.from; i < range.to; i++) {
        sum.steps += usual_steps(&history[i]);
        sum.ns += usual_steps(&history[i]) * (double)history[i].usual_ns;
    }
    return (struct weighed){sum.steps, sum.steps > 0 ? sum.ns / sum.steps : 0};
}

/* The variance of a step, from the differences between neighbours, which a change of level touches
 * only once or twice. The two largest are left out for that. */
static double step_variance(const struct profile_steps *steps) {
    double sum = 0;
    double largest[2] = {0, 0};
    size_t count = 0;
    const struct step_bucket *before = NULL;
    for (size_t i = 0; i < steps->history_count; i++) {
        const struct step_bucket *bucket = &steps->history[i];
        if (before && usual_steps(bucket) > 0) {
            double difference = (double)bucket->usual_ns - (double)before->usual_ns;
            double square =
                difference * difference / (1 / usual_steps(bucket) + 1 / usual_steps(before));
            largest[1] = square > largest[0]   ? largest[0]
                         : square > largest[1] ? square
                                               : largest[1];
            largest[0] = square > largest[0] ? square : largest[0];
            sum += square;
            count++;
        }
        before = usual_steps(bucket) > 0 ? bucket : before;
    }
    /* Among mere noise, the two largest hold about as much as eight others. */
    return count < LEAST_BUCKETS - 1 ? -1
                                     : (sum - largest[0] - largest[1]) / (double)excess(count, 7);
}

/* Whether two thirds of the range are nearer to its own level than to the other, in several
 * buckets. One odd step can move a mean, but not that. */
static bool holds_level(const struct step_bucket *history, struct range range, double own_ns,
                        double other_ns) {
    double nearer = 0;
    size_t buckets = 0;
    for (size_t i = range.from; i < range.to; i++) {
        bool is_above = 2 * (double)history[i].usual_ns > own_ns + other_ns;
        if (usual_steps(&history[i]) > 0 && is_above == (own_ns > other_ns)) {
            nearer += usual_steps(&history[i]);
            buckets++;
        }
    }
    return buckets > 1 && 3 * nearer >= 2 * weigh(history, range).steps;
}

/* How much of the variation a change at that bucket explains; 0 if it is too small to tell. */
static double strength_of(const struct step_bucket *history, struct range range, size_t at,
                          double variance) {
    struct weighed before = weigh(history, (struct range){range.from, at});
    struct weighed after = weigh(history, (struct range){at, range.to});
    if (before.steps < LEAST_STEPS || after.steps < LEAST_STEPS) {
        return 0;
    }
    double square = (after.ns - before.ns) * (after.ns - before.ns);
    double strength = square / (1 / before.steps + 1 / after.steps);
    bool is_large = square >= LEAST_CHANGE * LEAST_CHANGE * before.ns * before.ns;
    return is_large && strength >= LEAST_ERRORS * LEAST_ERRORS * variance ? strength : 0;
}

/* Adds the strongest change to the sorted edges. False if there is none. */
static bool split(const struct step_bucket *history, size_t *edges, size_t count, double variance) {
    double strongest = 0;
    size_t best = 0;
    for (size_t i = 0; i + 1 < count; i++) {
        /* A bucket with a change in it lies between the levels, and is no level of its own. */
        size_t from = edges[i] + (i > 0);
        size_t to = edges[i + 1] - (i + 2 < count);
        for (size_t at = from + 1; at < to; at++) {
            double strength = strength_of(history, (struct range){from, to}, at, variance);
            best = strength > strongest ? at : best;
            strongest = strength > strongest ? strength : strongest;
        }
    }
    for (; best > 0 && edges[count - 1] > best; count--) {
        edges[count] = edges[count - 1];
    }
    if (best > 0) {
        edges[count] = best;
    }
    return best > 0;
}

static void add_scaled(uint64_t *into, uint64_t value, double share) {
    *into += (uint64_t)((double)(value & INT64_MAX) * share + 0.5);
}

/* Slow steps are in a bucket's figures, so buckets without any count alone where there are some. */
static struct step_level level_of(const struct step_bucket *history, struct range range) {
    const struct step_bucket *last = &history[range.to - 1];
    struct step_level level = {.from_ns = history[range.from].start_ns,
                               .to_ns = last->start_ns + last->steps * last->mean.wall_ns};
    add_scaled(&level.step_ns, 1, weigh(history, range).ns);
    double steps[2] = {0, 0};
    for (size_t i = range.from; i < range.to; i++) {
        steps[history[i].slow_steps > 0] += (double)history[i].steps;
    }
    bool with_slow = steps[0] == 0;
    for (size_t i = range.from; i < range.to && steps[with_slow] > 0; i++) {
        const struct step_figures *mean = &history[i].mean;
        bool counts = (history[i].slow_steps > 0) == with_slow;
        double share = counts ? (double)history[i].steps / steps[with_slow] : 0;
        add_scaled(&level.mean.wall_ns, mean->wall_ns, share);
        add_scaled(&level.mean.busy_ns, mean->busy_ns, share);
        add_scaled(&level.mean.idle_ns, mean->idle_ns, share);
        add_scaled(&level.mean.kernel_ns, mean->kernel_ns, share);
        add_scaled(&level.mean.collective_ns, mean->collective_ns, share);
        add_scaled(&level.mean.copy_ns, mean->copy_ns, share);
        for (size_t cause = 0; cause < IDLE_CAUSE_COUNT; cause++) {
            add_scaled(&level.mean.idle_causes_ns[cause], mean->idle_causes_ns[cause], share);
        }
        for (size_t part = 0; part < HISTORY_PARTS; part++) {
            add_scaled(&level.parts_ns[part], history[i].parts_ns[part], share);
        }
    }
    return level;
}

/* A bucket beside an edge may hold steps of both levels. */
static struct range without_edges(const struct profile_steps *steps, struct range range) {
    struct range inner = {range.from + (range.from > 0),
                          range.to - (range.to < steps->history_count)};
    return inner.from < inner.to && weigh(steps->history, inner).steps > 0 ? inner : range;
}

/* The means of the two buckets beside the edge tell how many of their steps were at the new level.
 */
static uint64_t first_step_of(const struct step_bucket *edge, double before_ns, double after_ns) {
    double changed = 0;
    for (const struct step_bucket *bucket = edge - 1; bucket <= edge; bucket++) {
        double share = ((double)bucket->usual_ns - before_ns) / (after_ns - before_ns);
        share = usual_steps(bucket) > 0 ? share : bucket == edge;
        changed += (share < 0 ? 0 : share > 1 ? 1 : share) * (double)bucket->steps;
    }
    return excess(edge->first_step + edge->steps, (uint64_t)(changed + 0.5));
}

static bool is_large(const struct step_change *change) {
    double before_ns = (double)change->before.step_ns;
    double after_ns = (double)change->after.step_ns;
    return before_ns > 0 && (after_ns >= before_ns * (1 + LEAST_CHANGE) ||
                             after_ns <= before_ns * (1 - LEAST_CHANGE));
}

/* Between the two ranges that meet at `edge`. Its step is 0 if it doesn't hold. */
static struct step_change sudden_change(const struct profile_steps *steps, const size_t *edge) {
    const struct step_bucket *history = steps->history;
    struct range before = {edge[-1], edge[0]};
    struct range after = {edge[0], edge[1]};
    struct step_change change = {.before = level_of(history, without_edges(steps, before)),
                                 .after = level_of(history, without_edges(steps, after))};
    double before_ns = (double)change.before.step_ns;
    double after_ns = (double)change.after.step_ns;
    if (is_large(&change) && holds_level(history, before, before_ns, after_ns) &&
        holds_level(history, after, after_ns, before_ns)) {
        change.step = first_step_of(&history[*edge], before_ns, after_ns);
    }
    return change;
}

/* Whether the range that begins at `edge` climbs or falls all along, towards the next. */
static bool is_a_slope(const struct profile_steps *steps, const size_t *edge) {
    const struct step_bucket *history = steps->history;
    struct range range = without_edges(steps, (struct range){edge[0], edge[1]});
    size_t middle = (range.from + range.to) / 2;
    double first_ns = weigh(history, (struct range){range.from, middle}).ns;
    double second_ns = weigh(history, (struct range){middle, range.to}).ns;
    double before_ns = weigh(history, (struct range){edge[-1], edge[0]}).ns;
    double after_ns = weigh(history, (struct range){edge[1], edge[2]}).ns;
    double rise_ns = after_ns - before_ns;
    return middle > range.from + 1 && (first_ns - before_ns) * rise_ns > 0 &&
           (after_ns - second_ns) * rise_ns > 0 &&
           (second_ns - first_ns) * rise_ns > LEAST_SLOPE * rise_ns * rise_ns;
}

/* From the first tenth of the range to its last. It began where it was last at the first level. */
static struct step_change gradual_change(const struct step_bucket *history, struct range range) {
    size_t tenth = greater((range.to - range.from) / 10, 1);
    struct step_change change = {
        .is_gradual = true,
        .before = level_of(history, (struct range){range.from, range.from + tenth}),
        .after = level_of(history, (struct range){range.to - tenth, range.to})};
    bool rises = change.after.step_ns > change.before.step_ns;
    size_t at = range.to - 1;
    while (at > range.from && (usual_steps(&history[at]) == 0 ||
                               (history[at].usual_ns > change.before.step_ns) == rises)) {
        at--;
    }
    change.step = is_large(&change) ? history[at].first_step : 0;
    return change;
}

struct step_changes step_changes_find(const struct profile_steps *steps) {
    struct step_changes changes = {0};
    double variance = steps->history_count <= HISTORY_BUCKETS ? step_variance(steps) : -1;
    size_t edges[STEP_CHANGE_LIMIT + 2] = {0, steps->history_count};
    size_t count = 2;
    while (variance > -1 && count < LENGTH(edges) &&
           split(steps->history, edges, count, variance)) {
        count++;
    }
    for (size_t first = 1, last = 1; first + 1 < count; first = ++last) {
        while (last + 2 < count && is_a_slope(steps, &edges[last])) {
            last++;
        }
        struct step_change change =
            last == first
                ? sudden_change(steps, &edges[first])
                : gradual_change(steps->history, (struct range){edges[first - 1], edges[last + 1]});
        if (change.step > 0) {
            changes.list[changes.count++] = change;
        }
    }
    return changes;
}

uint64_t step_history_ns(const struct profile_steps *steps) {
    uint64_t ns = 0;
    for (size_t i = 0; i < steps->history_count; i++) {
        ns += steps->history[i].steps * steps->history[i].mean.wall_ns;
    }
    return ns;
}

uint64_t step_event_extra_ns(const struct step_event *event) {
    return excess(event->mean.wall_ns, event->usual.wall_ns);
}

static double cost_of(const struct step_event *event) {
    uint64_t ns = step_event_extra_ns(event);
    return (double)event->count *
           (double)(ns ? ns : excess(event->mean.kernel_ns, event->usual.kernel_ns));
}

static bool is_notable(const struct profile_steps *steps, const struct step_event *event) {
    uint64_t extra_ns = step_event_extra_ns(event);
    double share = event->every ? RECURRING_SHARE : SINGLE_SHARE;
    bool runs_more = event->every && event->kernel && event->mean.launches > event->usual.launches;
    bool is_costly = extra_ns >= (event->every ? 1 : LEAST_EXTRA_NS) &&
                     cost_of(event) * share >= (double)step_history_ns(steps);
    return runs_more || is_costly || extra_ns >= NOTABLE_NS;
}

struct step_events step_events_choose(const struct profile_steps *steps, bool recurring) {
    struct step_events chosen = {0};
    for (size_t i = 0; i < steps->event_count; i++) {
        const struct step_event *event = &steps->events[i];
        if ((event->every > 0) != recurring || !is_notable(steps, event)) {
            continue;
        }
        size_t at = chosen.count;
        chosen.more += at == STEP_EVENT_LIMIT;
        chosen.count += at < STEP_EVENT_LIMIT;
        for (; at > 0 && cost_of(chosen.list[at - 1]) < cost_of(event); at--) {
            if (at < STEP_EVENT_LIMIT) {
                chosen.list[at] = chosen.list[at - 1];
            }
        }
        if (at < STEP_EVENT_LIMIT) {
            chosen.list[at] = event;
        }
    }
    return chosen;
}

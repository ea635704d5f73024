#include "steps/outliers.h"

#define MEMORY_STEPS 16
#define SLOW_SPREADS 5
#define FAR_SLOWER_SPREADS 10
#define MISSED_BEATS 3
/* The latest slow steps are kept whatever their size, so that a small rhythm can form. */
#define RECENT_KEPT 12
#define MANY_BEATS 20
#define FEW_STRAYS 6
/* Far slower steps are rare while they are under one in so many. */
#define RARE_AMONG 20

uint64_t outlier_extra_ns(const struct outlier *outlier) {
    uint64_t extra_ns = excess(outlier->sum.named.wall_ns, outlier->usual_sum.named.wall_ns);
    return outlier->count ? extra_ns / outlier->count : 0;
}

static bool are_of_a_size(const struct outlier *a, const struct outlier *b) {
    uint64_t a_ns = outlier_extra_ns(a);
    uint64_t b_ns = outlier_extra_ns(b);
    return greater(a_ns, b_ns) / 4 <= lesser(a_ns, b_ns);
}

static void join(struct outlier *rhythm, const struct outlier *next) {
    rhythm->last_step = next->last_step;
    rhythm->count++;
    figures_add(&rhythm->sum, &next->sum);
    figures_add(&rhythm->usual_sum, &next->usual_sum);
    main_parts_merge(&rhythm->kernels, &next->kernels);
    main_parts_merge(&rhythm->regions, &next->regions);
}

/* A step that is on the beat of two belongs to the one that comes more rarely. */
static bool join_a_rhythm(struct outliers *outliers, const struct outlier *slow) {
    struct outlier *best = NULL;
    for (struct outlier *rhythm = outliers->rhythms; rhythm < outliers->rhythms + RHYTHM_LIMIT;
         rhythm++) {
        uint64_t distance = slow->last_step - rhythm->last_step;
        if (rhythm->count > 0 && distance % rhythm->every == 0 &&
            distance <= MISSED_BEATS * rhythm->every && are_of_a_size(rhythm, slow) &&
            (!best || rhythm->every > best->every)) {
            best = rhythm;
        }
    }
    if (best) {
        join(best, slow);
    }
    return best;
}

static void forget(struct outliers *outliers, size_t index) {
    struct outlier *gone = &outliers->unexplained[index];
    memmove(gone, gone + 1, (--outliers->unexplained_count - index) * sizeof *gone);
}

static struct outlier *weakest_rhythm(struct outliers *outliers) {
    struct outlier *weakest = outliers->rhythms;
    for (struct outlier *rhythm = weakest; rhythm < outliers->rhythms + RHYTHM_LIMIT; rhythm++) {
        if (rhythm->count * outlier_extra_ns(rhythm) < weakest->count * outlier_extra_ns(weakest)) {
            weakest = rhythm;
        }
    }
    return weakest;
}

static bool start_a_rhythm(struct outliers *outliers, const struct outlier *third) {
    const struct outlier *known = outliers->unexplained;
    size_t first = outliers->unexplained_count;
    for (size_t second = outliers->unexplained_count; second-- > 1;) {
        uint64_t every = third->last_step - known[second].last_step;
        while (first > 0 && known[first - 1].last_step + every >= known[second].last_step) {
            first--;
        }
        if (every > 1 && first < second &&
            known[first].last_step + every == known[second].last_step &&
            are_of_a_size(&known[first], third) && are_of_a_size(&known[second], third)) {
            struct outlier *rhythm = weakest_rhythm(outliers);
            *rhythm = known[first];
            rhythm->every = every;
            join(rhythm, &known[second]);
            join(rhythm, third);
            forget(outliers, second);
            forget(outliers, first);
            return true;
        }
    }
    return false;
}

static size_t least_of(const struct outlier *list, size_t count) {
    size_t least = 0;
    for (size_t i = 1; i < count; i++) {
        least = outlier_extra_ns(&list[i]) < outlier_extra_ns(&list[least]) ? i : least;
    }
    return least;
}

static struct main_parts growth_of(const struct main_parts *parts, const struct main_parts *usual) {
    struct main_parts growth = {0};
    for (size_t i = 0; i < MAIN_PARTS; i++) {
        uint16_t subject = parts->subjects[i];
        main_parts_add(&growth, subject, excess(parts->ns[i], main_parts_ns(usual, subject)));
    }
    return growth;
}

static void keep_if_far_slower(struct outliers *outliers, const struct outlier *slow) {
    uint64_t extra_ns = outlier_extra_ns(slow);
    if (extra_ns >=
        greater(outliers->usual.named.wall_ns, FAR_SLOWER_SPREADS * outliers->spread_ns)) {
        struct outlier *least = &outliers->slowest[least_of(outliers->slowest, SLOWEST_LIMIT)];
        *least = extra_ns > outlier_extra_ns(least) ? *slow : *least;
        outliers->far_slower_count++;
        outliers->far_slower_ns += extra_ns;
    }
}

static void add_slow(struct outliers *outliers, const struct step *step) {
    struct outlier slow = {.first_step = step->number,
                           .last_step = step->number,
                           .count = 1,
                           .start_ns = step->start_ns,
                           .sum = step->figures,
                           .usual_sum = outliers->usual,
                           .kernels = growth_of(&step->kernels, &outliers->usual_kernels),
                           .regions = growth_of(&step->regions, &outliers->usual_regions)};
    outliers->slow_count++;
    if (join_a_rhythm(outliers, &slow)) {
        return;
    }
    keep_if_far_slower(outliers, &slow);
    if (!start_a_rhythm(outliers, &slow)) {
        if (outliers->unexplained_count == UNEXPLAINED_LIMIT) {
            forget(outliers, least_of(outliers->unexplained, UNEXPLAINED_LIMIT - RECENT_KEPT));
        }
        outliers->unexplained[outliers->unexplained_count++] = slow;
    }
}

void outliers_end_streak(struct outliers *outliers, struct history *history) {
    for (size_t i = 0; i < outliers->streak_count; i++) {
        add_slow(outliers, &outliers->streak[i]);
        history_note_slow(history, &outliers->streak[i]);
    }
    outliers->streak_count = 0;
}

void outliers_begin(struct outliers *outliers, const struct step *usual, uint64_t spread_ns) {
    outliers->usual = usual->figures;
    outliers->usual_kernels = usual->kernels;
    outliers->usual_regions = usual->regions;
    outliers->spread_ns = spread_ns;
}

static void move_towards(uint64_t *mean, uint64_t value) {
    *mean += (uint64_t)((int64_t)(value - *mean) / MEMORY_STEPS);
}

static void adopt_streak(struct outliers *outliers) {
    const struct step *shortest = outliers->streak;
    for (const struct step *step = shortest; step < outliers->streak + STREAK_LIMIT; step++) {
        shortest = step->figures.named.wall_ns < shortest->figures.named.wall_ns ? step : shortest;
    }
    outliers_begin(outliers, shortest,
                   scaled(outliers->spread_ns, shortest->figures.named.wall_ns,
                          outliers->usual.named.wall_ns));
    outliers->streak_count = 0;
}

void outliers_add(struct outliers *outliers, const struct step *step, struct history *history) {
    uint64_t ns = step->figures.named.wall_ns;
    uint64_t usual_ns = outliers->usual.named.wall_ns;
    if (ns > usual_ns + greater(usual_ns / 10, SLOW_SPREADS * outliers->spread_ns)) {
        outliers->streak[outliers->streak_count++] = *step;
        if (outliers->streak_count == STREAK_LIMIT) {
            adopt_streak(outliers);
        }
        return;
    }
    outliers_end_streak(outliers, history);
    move_towards(&outliers->spread_ns, greater(ns, usual_ns) - lesser(ns, usual_ns));
    for (size_t i = 0; i < FIGURE_COUNT; i++) {
        move_towards(&outliers->usual.all[i], step->figures.all[i]);
    }
    outliers->usual_kernels = step->kernels;
    outliers->usual_regions = step->regions;
}

bool rhythm_is_real(const struct outliers *outliers, const struct outlier *rhythm, uint64_t steps) {
    if (rhythm->count == 0) {
        return false;
    }
    uint64_t on_a_beat = 0;
    for (size_t i = 0; i < RHYTHM_LIMIT; i++) {
        on_a_beat += outliers->rhythms[i].count;
    }
    /* Among many slow steps, three or four are evenly spaced by chance. */
    uint64_t stray = excess(outliers->slow_count, on_a_beat);
    uint64_t beats = (rhythm->last_step - rhythm->first_step) / rhythm->every + 1;
    bool lasts = 2 * beats * rhythm->every >= steps;
    uint64_t least = stray <= FEW_STRAYS ? (lasts ? 3 : 4) : (lasts ? 6 : MANY_BEATS);
    return rhythm->count >= least && 5 * rhythm->count >= 4 * beats;
}

bool outlier_is_rare(const struct outliers *outliers, const struct outlier *slow, uint64_t steps) {
    uint64_t count = outliers->far_slower_count;
    return slow->count > 0 && (count <= greater(FEW_STRAYS, steps / RARE_AMONG) ||
                               outlier_extra_ns(slow) > 4 * (outliers->far_slower_ns / count));
}

bool rhythm_explains(const struct outlier *rhythm, const struct outlier *slow) {
    return slow->first_step % rhythm->every == rhythm->first_step % rhythm->every &&
           outlier_extra_ns(slow) / 4 <= outlier_extra_ns(rhythm);
}

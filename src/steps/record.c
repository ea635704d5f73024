#include "steps/record.h"

#include "base/root.h"

/* A compiler may start again in one of the first steps, though the one before it was normal. */
#define RECOMPILING_STEPS 10

static uint64_t early_ns(const struct record *record, size_t index) {
    return record->early[index].step.figures.named.wall_ns;
}

/* Sorts the early steps from `from` on by their length. Returns how many there are. */
static size_t sort_early(const struct record *record, size_t from,
                         const struct step *sorted[EARLY_STEPS]) {
    size_t count = 0;
    for (size_t i = from; i < record->early_count; i++) {
        size_t at = count++;
        for (; at > 0 && sorted[at - 1]->figures.named.wall_ns > early_ns(record, i); at--) {
            sorted[at] = sorted[at - 1];
        }
        sorted[at] = &record->early[i].step;
    }
    return count;
}

size_t record_startup_steps(const struct record *record) {
    const struct step *later[EARLY_STEPS];
    size_t half = record->early_count / 2;
    size_t count = sort_early(record, half, later);
    if (half == 0) {
        return 0;
    }
    uint64_t median_ns = later[count / 2]->figures.named.wall_ns;
    uint64_t longest_ns = later[count - 1]->figures.named.wall_ns;
    size_t steps = 0;
    for (size_t i = 0; i < half; i++) {
        uint64_t ns = early_ns(record, i);
        bool goes_on = i == steps && (ns > 2 * median_ns || ns > longest_ns + longest_ns / 4);
        steps = goes_on || (i < RECOMPILING_STEPS && ns > 20 * longest_ns) ? i + 1 : steps;
    }
    return steps;
}

static void add_steady(struct record *record, const struct step_with_devices *whole,
                       struct histogram *lengths, struct arena *memory) {
    const struct step *step = &whole->step;
    if (record->steady_count++ == 0) {
        record->start_ns = step->start_ns;
        record->paused_ns = step->paused_ns;
        record->first = step->figures;
    } else {
        record->other_ns += step->other_ns;
    }
    record->untold += step->untold;
    figures_add(&record->sum, &step->figures);
    for (size_t i = 0; i < FIGURE_COUNT; i++) {
        double difference = (double)(int64_t)(step->figures.all[i] - record->first.all[i]);
        record->squares[i] += difference * difference;
    }
    for (size_t i = 0; i < LOAD(step_devices.count); i++) {
        step_device_add(&record->devices[i], &whole->devices[i]);
    }
    histogram_add(lengths, step->figures.named.wall_ns, memory);
    history_add(&record->history, step);
    outliers_add(&record->outliers, step, &record->history);
}

/* The usual step is taken from the shorter half, since every other one may be slow. */
static void settle(struct record *record, struct histogram *lengths, struct arena *memory) {
    const struct step *sorted[EARLY_STEPS];
    record->is_settled = true;
    record->startup_count = record_startup_steps(record);
    size_t count = sort_early(record, record->startup_count, sorted);
    if (count > 0) {
        const struct step *usual = sorted[count * 2 / 5];
        outliers_begin(&record->outliers, usual,
                       usual->figures.named.wall_ns - sorted[count / 8]->figures.named.wall_ns);
    }
    for (size_t i = record->startup_count; i < record->early_count; i++) {
        add_steady(record, &record->early[i], lengths, memory);
    }
}

void record_add(struct record *record, const struct step_with_devices *step,
                struct histogram *lengths, struct arena *memory) {
    if (LIKELY(record->is_settled)) {
        add_steady(record, step, lengths, memory);
        return;
    }
    record->early[record->early_count++] = *step;
    if (record->early_count == EARLY_STEPS) {
        settle(record, lengths, memory);
    }
}

void record_finish(struct record *record, struct histogram *lengths, struct arena *memory) {
    if (!record->is_settled) {
        settle(record, lengths, memory);
    }
    outliers_end_streak(&record->outliers, &record->history);
}

struct step_figures record_deviation(const struct record *record) {
    union figures deviation = {0};
    double count = (double)record->steady_count;
    for (size_t i = 0; record->steady_count > 1 && i < FIGURE_COUNT; i++) {
        double sum =
            (double)(int64_t)(record->sum.all[i] - record->steady_count * record->first.all[i]);
        double variance = (record->squares[i] - sum * sum / count) / (count - 1);
        deviation.all[i] = variance > 0 ? square_root((unsigned __int128)variance) : 0;
    }
    return deviation.named;
}

#include "steps/record.h"

#include "base/root.h"

/* A compiler may start again in one of the first steps, though the one before it was normal. After
 * the first few, a long step with the usual launches is more likely a stall. */
#define RECOMPILING_STEPS 10
#define FIRST_FEW_STEPS 4

static uint64_t early_ns(const struct record *record, size_t index) {
    return step_net_ns(&record->early[index].step);
}

/* Sorts the early steps from `from` on by their length. Returns how many there are. */
static size_t sort_early(const struct record *record, size_t from,
                         const struct step *sorted[EARLY_STEPS]) {
    size_t count = 0;
    for (size_t i = from; i < record->early_count; i++) {
        size_t at = count++;
        for (; at > 0 && step_net_ns(sorted[at - 1]) > early_ns(record, i); at--) {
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
    if (half == 0 || count == 0) {
        return 0;
    }
    uint64_t median_ns = step_net_ns(later[count / 2]);
    uint64_t longest_ns = step_net_ns(later[count - 1]);
    size_t steps = 0;
    for (size_t i = 0; i < half; i++) {
        uint64_t ns = early_ns(record, i);
        bool goes_on = i == steps && (ns > 2 * median_ns || ns > longest_ns + longest_ns / 4);
        bool is_unusual = record->early[i].step.figures.named.launches !=
                          later[count / 2]->figures.named.launches;
        bool may_compile = i < (is_unusual ? RECOMPILING_STEPS : FIRST_FEW_STEPS);
        steps = goes_on || (may_compile && ns > 20 * longest_ns) ? i + 1 : steps;
    }
    return steps;
}

static struct step without_the_profiler(const struct step *step) {
    struct step net = *step;
    struct step_figures *figures = &net.figures.named;
    figures->wall_ns = step_net_ns(step);
    figures->idle_ns -= figures->idle_causes_ns[IDLE_PROFILER];
    figures->idle_causes_ns[IDLE_PROFILER] = 0;
    net.slowed_ns = 0;
    return net;
}

static void add_steady(struct record *record, const struct step_with_devices *whole,
                       struct histogram *lengths, struct arena *memory) {
    const struct step *step = &whole->step;
    struct step net = without_the_profiler(step);
    if (record->steady_count++ == 0) {
        record->start_ns = step->start_ns;
        record->paused_ns = step->paused_ns;
        record->first = net.figures;
    } else if (step->other_ns > 0) {
        record->other_ns += step->other_ns;
        cadence_add(&record->after_others, step->number);
    }
    record->untold += step->untold;
    figures_add(&record->sum, &step->figures);
    for (size_t i = 0; i < FIGURE_COUNT; i++) {
        double difference = (double)(int64_t)(net.figures.all[i] - record->first.all[i]);
        record->differences[i] += difference;
        record->squares[i] += difference * difference;
    }
    for (size_t i = 0; i < LOAD(step_devices.count); i++) {
        step_device_add(&record->devices[i], &whole->devices[i]);
    }
    histogram_add(lengths, step->figures.named.wall_ns, memory);
    history_add(&record->history, step);
    outliers_add(&record->outliers, &net, &record->history);
}

/* The usual step is taken from the shorter half, since every other one may be slow. */
static void settle(struct record *record, struct histogram *lengths, struct arena *memory) {
    const struct step *sorted[EARLY_STEPS];
    record->is_settled = true;
    record->startup_count = record_startup_steps(record);
    size_t count = sort_early(record, record->startup_count, sorted);
    if (count > 0) {
        struct step usual = without_the_profiler(sorted[count * 2 / 5]);
        outliers_begin(&record->outliers, &usual,
                       step_net_ns(&usual) - step_net_ns(sorted[count / 8]));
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
        double sum = record->differences[i];
        double variance = (record->squares[i] - sum * sum / count) / (count - 1);
        deviation.all[i] = variance > 0 ? square_root((unsigned __int128)variance) : 0;
    }
    return deviation.named;
}

/* The summary's timers and trackers. */
#include "base/sort.h"
#include "report/ratio.h"
#include "report/text/summary.h"
#include <stdio.h>

struct total {
    uint64_t count;
    uint64_t ns;
};

static struct total total_of(const struct histogram *histogram) {
    return histogram ? (struct total){LOAD(histogram->count), LOAD(histogram->sum_ns)}
                     : (struct total){0};
}

struct timer_totals {
    uint64_t calls;
    struct total cpu;
    struct total gpu;
};

static void add_totals(struct timer_totals *into, const struct profile_timer *timer) {
    struct total cpu = total_of(timer->cpu);
    struct total gpu = total_of(timer->gpu);
    into->calls += greater(cpu.count, gpu.count + timer->gpu_unmeasured);
    into->cpu = (struct total){into->cpu.count + cpu.count, into->cpu.ns + cpu.ns};
    into->gpu = (struct total){into->gpu.count + gpu.count, into->gpu.ns + gpu.ns};
}

static struct figure mean_of(struct total total, enum time_unit unit) {
    return figure_time_if(total.count > 0, total.count ? total.ns / total.count : 0, unit);
}

static void add_timer(struct grid *grid, const char *name, const struct timer_totals *totals) {
    enum time_unit unit = grid->page->unit;
    struct total cpu = totals->cpu;
    struct total gpu = totals->gpu;
    grid_add(grid, &(struct grid_row){
                       .name = name,
                       .cells = {figure_count(totals->calls),
                                 figure_time_if(cpu.count > 0, cpu.ns, unit), mean_of(cpu, unit),
                                 figure_time_if(gpu.count > 0, gpu.ns, unit), mean_of(gpu, unit)}});
}

struct timers {
    const struct profile_timer **sorted;
    size_t count;
};

static void fill_timers(struct grid *grid, const void *rows) {
    const struct timers *timers = rows;
    struct timer_totals rest = {0};
    for (size_t i = 0; i < timers->count; i++) {
        struct timer_totals totals = {0};
        add_totals(i < grid->page->top ? &totals : &rest, timers->sorted[i]);
        if (i < grid->page->top) {
            add_timer(grid, timers->sorted[i]->name, &totals);
        }
    }
    if (timers->count > grid->page->top) {
        add_timer(grid, summary_more(timers->count - grid->page->top, "timer").text, &rest);
    }
}

static uint64_t weight(const struct profile_timer *timer) {
    return greater(total_of(timer->cpu).ns, total_of(timer->gpu).ns);
}

static bool is_heavier(const void *a, const void *b) {
    return weight(a) != weight(b) ? weight(a) > weight(b) : a < b;
}

/* Names the first timer that it concerns. */
struct caveat {
    uint64_t count;
    size_t timers;
    const char *name;
};

static void add_caveat(struct caveat *caveat, const char *name, uint64_t count) {
    caveat->name = caveat->count > 0 ? caveat->name : name;
    caveat->count += count;
    caveat->timers += count > 0;
}

static void write_caveat(struct page *page, const char *words, const struct caveat *caveat) {
    if (caveat->count > 0) {
        page_sentence(page, "%s: %s (%.200s%s).", words, figure_count(caveat->count).text,
                      caveat->name, caveat->timers > 1 ? " and others" : "");
    }
}

static void write_timers(const struct profile *profile, struct page *page) {
    static const struct grid_row heading = {
        .name = "Timer", .cells = {{"calls"}, {"CPU"}, {"CPU mean"}, {"GPU"}, {"GPU mean"}}};
    struct timers timers = {arena_alloc(page->scratch, profile->timer_count * sizeof(void *)),
                            profile->timer_count};
    if (!timers.sorted) {
        return;
    }
    for (size_t i = 0; i < timers.count; i++) {
        timers.sorted[i] = &profile->timers[i];
    }
    sort_pointers(timers.sorted, timers.count, is_heavier);
    page_table(page, &heading, fill_timers, &timers);
    struct caveat unmeasured = {0};
    struct caveat running = {0};
    for (size_t i = 0; i < timers.count; i++) {
        add_caveat(&unmeasured, timers.sorted[i]->name, timers.sorted[i]->gpu_unmeasured);
        add_caveat(&running, timers.sorted[i]->name, timers.sorted[i]->running);
    }
    write_caveat(page, "Timer intervals whose GPU time is unmeasured", &unmeasured);
    write_caveat(page, "Timers still running, and not counted", &running);
}

static void fill_tracker(struct grid *grid, const void *rows) {
    const struct profile_tracker *tracker = rows;
    enum time_unit unit = grid->page->unit;
    for (size_t phase = 0; phase < TRACKER_PHASE_COUNT; phase++) {
        const struct histogram *times = tracker->phases[phase];
        struct total total = total_of(times);
        if (total.count > 0) {
            bool bounded = histogram_has_bounds(times);
            grid_add(grid, &(struct grid_row){
                               .name = phase_labels[phase].words,
                               .indent = 2,
                               .cells = {figure_count(total.count), figure_time(total.ns, unit),
                                         mean_of(total, unit),
                                         figure_time_if(bounded, LOAD(times->min_ns), unit),
                                         figure_time_if(bounded, LOAD(times->max_ns), unit),
                                         figure_time(tracker->last_ns[phase], unit)}});
        }
    }
}

static void write_tracker(const struct profile_tracker *tracker, struct page *page) {
    char name[300];
    snprintf(name, sizeof name, "Tracker %s", tracker->name);
    struct grid_row heading = {
        .name = name, .cells = {{"count"}, {"total"}, {"mean"}, {"min"}, {"max"}, {"last"}}};
    page_table(page, &heading, fill_tracker, tracker);
    char total[48] = "";
    char samples[64] = "";
    char eta[48] = "";
    if (tracker->total > 0) {
        snprintf(total, sizeof total, " of %s", figure_count(tracker->total).text);
    }
    if (tracker->samples > 0) {
        struct figure rate =
            tracker->steady_unknown
                ? figure_rate(tracker->samples, total_of(tracker->phases[PHASE_ITER]).ns)
                : figure_rate(tracker->steady_samples, tracker->steady_ns);
        snprintf(samples, sizeof samples, ", %s samples/s", rate.text);
    }
    if (tracker->eta_known && tracker->done < tracker->total) {
        snprintf(eta, sizeof eta, ", ETA %s", figure_time(tracker->eta_ns, page->unit).text);
    }
    page_sentence(page, "Iterations done: %s%s%s%s.", figure_count(tracker->done).text, total,
                  samples, eta);
}

void summary_timers(const struct profile *profile, struct page *page) {
    if (profile->timer_count > 0) {
        write_timers(profile, page);
    }
    for (size_t i = 0; i < profile->tracker_count; i++) {
        write_tracker(&profile->trackers[i], page);
    }
}

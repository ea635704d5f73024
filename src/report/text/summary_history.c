#include "report/text/summary_history.h"

#include "analysis/step_changes.h"
#include "analysis/verdict.h"
#include "report/kernel_label.h"
#include "report/text/summary_sensors.h"
#include <stdio.h>

#define KERNEL_COLUMNS 40
/* Start-up and other loops get no line under this part of the run, unless they take a second. */
#define NEGLIGIBLE 20
#define NOTABLE_NS UINT64_C(1000000000)
/* A single slow step is compared with the device's readings in so long a time before it. */
#define READINGS_BEFORE_NS (10 * NOTABLE_NS)

#define TIME(ns) figure_time(ns, page->unit).text

struct words {
    char text[400];
};

static struct words kernel_words(const char *name, struct page *page) {
    struct words words;
    kernel_labels(&name, 1, KERNEL_COLUMNS, page->scratch);
    snprintf(words.text, sizeof words.text, "%.200s", name);
    return words;
}

static bool is_worth_a_line(const struct profile *profile, uint64_t ns) {
    return ns >= NOTABLE_NS || ns > profile->wall_ns / NEGLIGIBLE;
}

static void write_time_apart(const struct profile *profile, struct page *page) {
    const struct profile_steps *steps = &profile->steps;
    uint64_t processes = greater(profile->member_count, 1);
    if (is_worth_a_line(profile, steps->startup_ns)) {
        bool is_most = steps->startup_ns > profile->wall_ns / 2;
        page_sentence(
            page, "Before the first steady step, start-up took %s, %s%s%s.",
            TIME(steps->startup_ns / processes), is_most ? "which is most of the run: " : "",
            figure_percent(steps->startup_ns, profile->wall_ns).text, is_most ? "" : " of the run");
    }
    if (is_worth_a_line(profile, 5 * steps->other_ns)) {
        char every[64] = "";
        if (steps->other_every > 0) {
            snprintf(every, sizeof every, " They came every %s steps.",
                     figure_count(steps->other_every).text);
        }
        page_sentence(
            page, "Other loops, such as validation, took %s outside the steps, %s of the run.%s",
            TIME(steps->other_ns / processes),
            figure_percent(steps->other_ns, profile->wall_ns).text, every);
    }
}

enum growth_kind {
    GROWTH_UNKNOWN,
    GROWTH_IDLE,
    GROWTH_KERNELS,
    GROWTH_COLLECTIVES,
    GROWTH_COPIES,
};

/* What is most of the difference between a short step and a long one. */
struct growth {
    enum growth_kind kind;
    size_t cause;
    uint64_t ns;
};

static void offer(struct growth *largest, struct growth growth) {
    *largest = growth.ns > largest->ns ? growth : *largest;
}

/* A stall between two steps' work is idle time of both, so no figure counts for more than the
 * steps grew. */
static struct growth growth_between(const struct profile_steps *steps,
                                    const struct step_figures *shorter,
                                    const struct step_figures *longer) {
    struct growth largest = {GROWTH_UNKNOWN, 0, 0};
    uint64_t collective_ns = excess(longer->collective_ns, shorter->collective_ns);
    uint64_t kernel_ns = excess(excess(longer->kernel_ns, longer->collective_ns),
                                excess(shorter->kernel_ns, shorter->collective_ns));
    offer(&largest, (struct growth){GROWTH_KERNELS, 0, kernel_ns});
    offer(&largest, (struct growth){GROWTH_COLLECTIVES, 0, collective_ns});
    offer(&largest, (struct growth){GROWTH_COPIES, 0, excess(longer->copy_ns, shorter->copy_ns)});
    for (size_t cause = 0; cause < IDLE_CAUSE_COUNT; cause++) {
        uint64_t ns = excess(longer->idle_causes_ns[cause], shorter->idle_causes_ns[cause]);
        offer(&largest, (struct growth){GROWTH_IDLE, cause, ns});
    }
    uint64_t grown_ns = excess(longer->wall_ns, shorter->wall_ns);
    largest.kind = steps->gpu_known && largest.ns > grown_ns / 4 && grown_ns > 0 ? largest.kind
                                                                                 : GROWTH_UNKNOWN;
    largest.ns = lesser(largest.ns, grown_ns);
    return largest;
}

/* A server's steps get longer whenever no request comes, which is no news. */
static bool is_lack_of_work(const struct profile *profile, struct growth growth) {
    return (growth.kind == GROWTH_UNKNOWN ||
            (growth.kind == GROWTH_IDLE && growth.cause == IDLE_CPU)) &&
           verdict_find(profile).verdict == VERDICT_NO_WORK;
}

static bool is_on_the_gpu(struct growth growth) {
    return growth.kind == GROWTH_KERNELS || growth.kind == GROWTH_COPIES ||
           (growth.kind == GROWTH_IDLE && growth.cause == IDLE_QUEUED);
}

/* Such as ": 15.00 ms more idle time (CPU work), in step/load". `part` may be NULL. */
static struct words growth_words(struct growth growth, const char *direction, const char *part,
                                 struct page *page) {
    static const char *const kinds[] = {[GROWTH_UNKNOWN] = "",
                                        [GROWTH_IDLE] = "idle time",
                                        [GROWTH_KERNELS] = "in kernels",
                                        [GROWTH_COLLECTIVES] = "in collectives",
                                        [GROWTH_COPIES] = "in copies"};
    char figure[128] = "";
    if (growth.kind != GROWTH_UNKNOWN) {
        bool is_idle = growth.kind == GROWTH_IDLE;
        snprintf(figure, sizeof figure, ": %s %s %s%s%s%s", TIME(growth.ns), direction,
                 kinds[growth.kind], is_idle ? " (" : "",
                 is_idle ? idle_labels[growth.cause].words : "", is_idle ? ")" : "");
    }
    struct words words;
    snprintf(words.text, sizeof words.text, "%s%s%.200s", figure, part ? ", mostly in " : "",
             part ? part : "");
    return words;
}

/* The main kernel or region that has more than half of the growth, or NULL. */
static const char *grown_part(const struct profile_steps *steps, const struct step_level *shorter,
                              const struct step_level *longer, bool is_region) {
    uint64_t most_ns = excess(longer->step_ns, shorter->step_ns) / 2;
    const char *name = NULL;
    for (size_t i = 0; i < lesser(steps->part_count, HISTORY_PARTS); i++) {
        uint64_t ns = excess(longer->parts_ns[i], shorter->parts_ns[i]);
        if (steps->parts[i].is_region == is_region && ns > most_ns) {
            most_ns = ns;
            name = steps->parts[i].name;
        }
    }
    return name;
}

/* False if the device's readings don't explain it. */
static bool blame_device(const struct profile *profile, struct run_part before,
                         struct run_part after, struct words *reason) {
    struct device_change change = device_change_find(profile, before, after);
    if (change.device) {
        snprintf(reason->text, sizeof reason->text, ": %s",
                 device_change_words(profile, &change).text);
    }
    return change.device;
}

static struct run_part part_of_run(const struct step_level *level) {
    return (struct run_part){level->from_ns, level->to_ns, level->step_ns};
}

static void write_change(const struct profile *profile, const struct step_change *change,
                         struct page *page) {
    const struct profile_steps *steps = &profile->steps;
    bool slowed = change->after.step_ns > change->before.step_ns;
    const struct step_level *shorter = slowed ? &change->before : &change->after;
    const struct step_level *longer = slowed ? &change->after : &change->before;
    struct growth growth = growth_between(steps, &shorter->mean, &longer->mean);
    bool is_our_doing = growth.kind == GROWTH_IDLE && growth.cause == IDLE_PROFILER;
    if (is_our_doing || is_lack_of_work(profile, growth)) {
        return;
    }
    struct words reason;
    if (!is_on_the_gpu(growth) || !blame_device(profile, part_of_run(&change->before),
                                                part_of_run(&change->after), &reason)) {
        bool by_kernels = growth.kind == GROWTH_KERNELS || growth.kind == GROWTH_COLLECTIVES;
        const char *part = grown_part(steps, shorter, longer, !by_kernels);
        struct words kernel = kernel_words(part && by_kernels ? part : "", page);
        reason = growth_words(growth, slowed ? "more" : "less",
                              part && by_kernels ? kernel.text : part, page);
    }
    page_sentence(page, "From step %s on, steps %stake %s %s, %s against %s%s.",
                  figure_count(change->step).text, change->is_gradual ? "gradually come to " : "",
                  figure_percent(longer->step_ns - shorter->step_ns, change->before.step_ns).text,
                  slowed ? "longer" : "less time", TIME(change->after.step_ns),
                  TIME(change->before.step_ns), reason.text);
}

static struct words event_reason(const struct profile *profile, const struct step_event *event,
                                 struct page *page) {
    struct growth growth = growth_between(&profile->steps, &event->usual, &event->mean);
    struct run_part before = {excess(event->start_ns, READINGS_BEFORE_NS), event->start_ns,
                              event->usual.wall_ns};
    struct run_part during = {event->start_ns, event->start_ns + event->mean.wall_ns,
                              event->mean.wall_ns};
    struct words reason;
    if (!event->every && is_on_the_gpu(growth) && blame_device(profile, before, during, &reason)) {
        return reason;
    }
    bool by_kernel = growth.kind == GROWTH_KERNELS && event->kernel;
    struct words kernel = kernel_words(by_kernel ? event->kernel : "", page);
    const char *region = growth.kind == GROWTH_KERNELS ? NULL : event->region;
    return growth_words(growth, "more", by_kernel ? kernel.text : region, page);
}

static void write_recurring(const struct profile *profile, const struct step_event *event,
                            struct page *page) {
    uint64_t extra_ns = step_event_extra_ns(event);
    if (extra_ns == 0) {
        uint64_t gpu_ns = excess(event->mean.kernel_ns, event->usual.kernel_ns);
        page_sentence(page, "Once every %s steps, further kernels run, such as %s%s%s%s.",
                      figure_count(event->every).text, kernel_words(event->kernel, page).text,
                      gpu_ns ? ", with " : "", gpu_ns ? TIME(gpu_ns) : "",
                      gpu_ns ? " of GPU time" : "");
        return;
    }
    uint64_t cost_ns = extra_ns * event->count;
    page_sentence(page,
                  "Once every %s steps, a step takes %s longer%s. That came %s times from step %s "
                  "on, and cost %s, %s of the steps' time.",
                  figure_count(event->every).text, TIME(extra_ns),
                  event_reason(profile, event, page).text, figure_count(event->count).text,
                  figure_count(event->first_step).text, TIME(cost_ns),
                  figure_percent(cost_ns, step_history_ns(&profile->steps)).text);
}

static bool is_news(const struct profile *profile, const struct step_event *event) {
    return !is_lack_of_work(profile, growth_between(&profile->steps, &event->usual, &event->mean));
}

static void write_events(const struct profile *profile, struct page *page) {
    struct step_events recurring = step_events_choose(&profile->steps, true);
    for (size_t i = 0; i < recurring.count; i++) {
        if (is_news(profile, recurring.list[i])) {
            write_recurring(profile, recurring.list[i], page);
        }
    }
    struct step_events single = step_events_choose(&profile->steps, false);
    for (size_t i = 0; i < single.count; i++) {
        const struct step_event *event = single.list[i];
        if (!is_news(profile, event)) {
            continue;
        }
        page_sentence(page, "Slow step %s took %s, against the usual %s%s.%s",
                      figure_count(event->first_step).text, TIME(event->mean.wall_ns),
                      TIME(event->usual.wall_ns), event_reason(profile, event, page).text,
                      single.more > 0 && i + 1 == single.count ? " Others were slow too." : "");
    }
}

void summary_history(const struct profile *profile, struct page *page) {
    if (profile->steps.steady_count == 0 || profile->focus) {
        return;
    }
    write_time_apart(profile, page);
    struct step_changes changes = step_changes_find(&profile->steps);
    for (size_t i = 0; i < changes.count; i++) {
        write_change(profile, &changes.list[i], page);
    }
    write_events(profile, page);
}

/* The summary's findings: the lines to fix, and what each fix would save. */
#include "base/text.h"
#include "report/text/summary.h"
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define PPM 1000000
#define ASLEEP_PERCENT 75
/* What the table has room for beside its figures. */
#define NAME_COLUMNS 74
/* Samples miss some of what is shorter, and so can't tell how often it happens. */
#define COUNTABLE_NS 50000000

__attribute__((format(printf, 2, 3))) static void append(struct path_text *text, const char *format,
                                                         ...) {
    size_t length = strlen(text->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text->text + length, sizeof text->text - length, format, arguments);
    va_end(arguments);
}

/* For a detail that is better left out than cut. */
static void append_if_room(struct path_text *text, const char *detail) {
    if (text_columns(text->text) + text_columns(detail) <= NAME_COLUMNS) {
        append(text, "%s", detail);
    }
}

static void describe_wait(struct path_text *text, const struct profile_finding *finding) {
    if (finding->bytes > 0) {
        append(text, "a wait for %s copy", summary_size(finding->bytes).text);
    } else {
        append(text, "%s%s",
               finding->wait == WAIT_POLL    ? ""
               : finding->wait == WAIT_EVENT ? "an "
                                             : "a ",
               wait_labels[finding->wait].words);
    }
    append(text, "%s", finding->more_waits ? " and the next ones" : "");
}

/* Says no more of the call before a gap than differs from the call after it. */
static void describe_call_before(struct path_text *text, const struct profile_finding *finding) {
    const struct profile_frame *before = &finding->after;
    const struct profile_frame *at = &finding->at;
    bool same_file = at->file && before->file && strcmp(before->file, at->file) == 0;
    bool same_function =
        at->function && before->function && strcmp(before->function, at->function) == 0;
    if (!before->function || (same_file && same_function && before->line == at->line)) {
        append(text, " before this call");
    } else if (same_file && before->line > 0) {
        append(text, " since line %u", (unsigned)before->line);
    } else {
        append(text, " since %s", same_file ? before->function : summary_frame(before).text);
    }
}

static void describe_cpu_time(struct path_text *text, const struct profile_finding *finding) {
    bool asleep = finding->asleep_ns / ASLEEP_PERCENT > finding->idle_ns / 100;
    if (finding->activity == ACTIVITY_LOADER) {
        append(text, "%s the DataLoader", asleep ? "waiting for" : "loading data in");
    } else if (finding->activity == ACTIVITY_BACKWARD && asleep) {
        append(text, "waiting in the backward pass");
    } else if (finding->activity != ACTIVITY_NONE) {
        append(text, "%s", activity_labels[finding->activity].words);
    } else {
        append(text, "%s", asleep ? "asleep" : "CPU work");
    }
    if (finding->kind == FINDING_BEFORE) {
        describe_call_before(text, finding);
    }
}

static uint64_t steps_of_one(const struct profile *profile) {
    const struct profile_steps *steps = &profile->steps;
    return (steps->steady_count ? steps->steady_count : steps->count) /
           greater(profile->member_count, 1);
}

/* The distance in steps between the slow steps that came about `count` times, or 0. */
static uint64_t steps_between(const struct profile_steps *steps, uint64_t count) {
    for (size_t i = 0; i < steps->event_count; i++) {
        const struct step_event *event = &steps->events[i];
        uint64_t apart = greater(event->count, count) - lesser(event->count, count);
        if (event->every > 0 && apart <= 1 + count / 10) {
            return event->every;
        }
    }
    return 0;
}

/* What happens in few steps is easier to find by its rhythm and its length. */
static void describe_rhythm(struct path_text *text, const struct profile *profile,
                            const struct profile_finding *finding) {
    const struct profile_steps *steps = &profile->steps;
    uint64_t count = finding->count / greater(finding->processes, 1);
    uint64_t each_ns = finding->idle_ns / greater(finding->count, 1);
    bool is_counted = finding->kind != FINDING_CPU || each_ns >= COUNTABLE_NS;
    uint64_t every = steps_between(steps, count);
    struct figure each = figure_time(each_ns, profile->summary_unit);
    if (is_counted && count == 1) {
        append(text, ", once");
    } else if (is_counted && count > 1 && every > 0) {
        append(text, " every %s steps", figure_count(every).text);
        struct path_text length = {""};
        append(&length, ", %s each", each.text);
        append_if_room(text, finding->kind == FINDING_WAIT ? "" : length.text);
    } else if (is_counted && count > 1 && count <= steps_of_one(profile) / 4) {
        append(text, ", %s x %s", figure_count(count).text, each.text);
    } else if (steps->gpu_known && steps->other_ns > 0 &&
               finding->idle_ns / 2 > steps->steady.idle_ns) {
        append(text, ", outside the steps");
    }
}

/* Generated code, such as "<string>", would tell nothing. */
static void describe_via(struct path_text *text, const struct profile_frame *via) {
    struct path_text line = {""};
    const char *slash = strrchr(via->file, '/');
    append(&line, " (%.80s:%u)", slash ? slash + 1 : via->file, (unsigned)via->line);
    append_if_room(text, via->file[0] == '<' ? "" : line.text);
}

struct path_text summary_finding(const struct profile *profile,
                                 const struct profile_finding *finding) {
    struct path_text text = summary_frame(&finding->at);
    const struct profile_frame *via = &finding->via;
    if (via->object && via->function) {
        append(&text, " (%.40s)", via->function);
    }
    append(&text, ", ");
    if (finding->kind == FINDING_WAIT) {
        describe_wait(&text, finding);
    } else if (finding->kind == FINDING_DRIVER) {
        append(&text, "%s", wait_labels[finding->wait].words);
    } else if (finding->kind == FINDING_LAUNCHES) {
        append(&text, "%s", finding_labels[finding->kind].words);
    } else {
        describe_cpu_time(&text, finding);
    }
    describe_rhythm(&text, profile, finding);
    if (finding->processes < profile->member_count) {
        append(&text, ", in %s process%s", figure_count(finding->processes).text,
               finding->processes == 1 ? "" : "es");
    }
    if (via->file && !via->object && finding->activity == ACTIVITY_NONE) {
        describe_via(&text, via);
    }
    text.text[text_clip(text.text, sizeof text.text - 8)] = '\0';
    return text;
}

/* In each step, or without steps in all. Like the gain, it is that of the process with most. */
static struct figure idle_time(const struct profile *profile, const struct profile_finding *finding,
                               enum time_unit unit) {
    return figure_time(finding->max_idle_ns / greater(steps_of_one(profile), 1), unit);
}

static bool serves(const struct profile *profile) {
    return profile->judged.no_work_ns > 0;
}

/* A quiet server's savings would all read 0% of its run, so they are shares of its working time. */
static struct figure saving(const struct profile *profile, const struct profile_finding *finding) {
    const struct profile_judged *judged = &profile->judged;
    uint64_t working_ppm =
        PPM - scaled(PPM, lesser(judged->no_work_ns, judged->span_ns), judged->span_ns);
    return figure_percent(finding->gain_ppm, greater(working_ppm, finding->gain_ppm));
}

static void fill(struct grid *grid, const void *rows) {
    const struct profile *profile = rows;
    for (size_t i = 0; i < profile->finding_count && i < FINDINGS_SHOWN; i++) {
        const struct profile_finding *finding = profile->findings[i];
        struct path_text name = summary_finding(profile, finding);
        grid_add(grid, &(struct grid_row){.name = name.text,
                                          .cells = {idle_time(profile, finding, grid->page->unit),
                                                    saving(profile, finding)}});
    }
}

void summary_findings_in_words(const struct profile *profile, struct page *page) {
    for (size_t i = 0; i < profile->finding_count && i < FINDINGS_SHOWN; i++) {
        const struct profile_finding *finding = profile->findings[i];
        page_sentence(page, "To fix: %s. The GPU idles %s%s; that would save up to %s%s.",
                      summary_finding(profile, finding).text,
                      idle_time(profile, finding, page->unit).text,
                      steps_of_one(profile) > 0 ? " a step" : "", saving(profile, finding).text,
                      serves(profile) ? " of the working time" : "");
    }
}

void summary_findings(const struct profile *profile, struct page *page) {
    struct grid_row headings = {.name = serves(profile) ? "What to fix, in the time that it works"
                                                        : "What to fix",
                                .cells = {steps_of_one(profile) > 0 ? (struct figure){"idle a step"}
                                                                    : (struct figure){"idle"},
                                          {"saves up to"}}};
    if (profile->finding_count > 0) {
        page_table(page, &headings, fill, profile);
    }
}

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

__attribute__((format(printf, 2, 3))) static void append(struct path_text *text, const char *format,
                                                         ...) {
    size_t length = strlen(text->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text->text + length, sizeof text->text - length, format, arguments);
    va_end(arguments);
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

static void describe_cpu_time(struct path_text *text, const struct profile_finding *finding) {
    bool asleep = finding->asleep_ns / ASLEEP_PERCENT > finding->idle_ns / 100;
    if (finding->activity == ACTIVITY_LOADER && asleep) {
        append(text, "waiting for the DataLoader");
    } else if (finding->activity != ACTIVITY_NONE) {
        append(text, "%s", activity_labels[finding->activity].words);
    } else {
        append(text, "%s", asleep ? "asleep" : "CPU work");
    }
    bool same_place =
        finding->after.line == finding->at.line && finding->after.address == finding->at.address;
    if (finding->kind == FINDING_BEFORE && finding->after.function && !same_place) {
        bool nearby = finding->after.line > 0 && finding->at.file && finding->after.file &&
                      strcmp(finding->after.file, finding->at.file) == 0;
        if (nearby) {
            append(text, " since line %u", (unsigned)finding->after.line);
        } else {
            append(text, " since %s", summary_frame(&finding->after).text);
        }
    } else if (finding->kind == FINDING_BEFORE) {
        append(text, " before this call");
    }
}

static uint64_t steps_of_one(const struct profile *profile) {
    const struct profile_steps *steps = &profile->steps;
    return (steps->steady_count ? steps->steady_count : steps->count) /
           greater(profile->member_count, 1);
}

/* What happens in few steps is easier to find by its rhythm and its length. */
static void describe_rhythm(struct path_text *text, const struct profile *profile,
                            const struct profile_finding *finding) {
    uint64_t processes = greater(finding->processes, 1);
    uint64_t count = finding->count / processes;
    uint64_t steps = steps_of_one(profile);
    if (count == 1) {
        append(text, ", once");
    } else if (count > 0 && count <= steps / 4) {
        append(text, ", %s x %s", figure_count(count).text,
               figure_time(finding->idle_ns / finding->count, profile->summary_unit).text);
    }
}

struct path_text summary_finding(const struct profile *profile,
                                 const struct profile_finding *finding) {
    struct path_text text = summary_frame(&finding->at);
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
    if (finding->via.file && finding->via.line > 0 && finding->activity == ACTIVITY_NONE) {
        struct path_text longer = text;
        const char *slash = strrchr(finding->via.file, '/');
        append(&longer, " (%.80s:%u)", slash ? slash + 1 : finding->via.file,
               (unsigned)finding->via.line);
        text = text_columns(longer.text) <= NAME_COLUMNS ? longer : text;
    }
    text.text[text_clip(text.text, sizeof text.text - 8)] = '\0';
    return text;
}

/* In each step, or without steps in all, of a process that has the finding. */
static struct figure idle_time(const struct profile *profile, const struct profile_finding *finding,
                               enum time_unit unit) {
    return figure_time(finding->idle_ns / greater(finding->processes, 1) /
                           greater(steps_of_one(profile), 1),
                       unit);
}

static void fill(struct grid *grid, const void *rows) {
    const struct profile *profile = rows;
    for (size_t i = 0; i < profile->finding_count && i < FINDINGS_SHOWN; i++) {
        const struct profile_finding *finding = profile->findings[i];
        struct path_text name = summary_finding(profile, finding);
        grid_add(grid, &(struct grid_row){.name = name.text,
                                          .cells = {idle_time(profile, finding, grid->page->unit),
                                                    figure_percent(finding->gain_ppm, PPM)}});
    }
}

void summary_findings_in_words(const struct profile *profile, struct page *page) {
    for (size_t i = 0; i < profile->finding_count && i < FINDINGS_SHOWN; i++) {
        const struct profile_finding *finding = profile->findings[i];
        page_sentence(page, "To fix: %s. The GPU idles %s%s; that would save up to %s.",
                      summary_finding(profile, finding).text,
                      idle_time(profile, finding, page->unit).text,
                      steps_of_one(profile) > 0 ? " a step" : "",
                      figure_percent(finding->gain_ppm, PPM).text);
    }
}

void summary_findings(const struct profile *profile, struct page *page) {
    static const struct grid_row by_step = {.name = "What to fix",
                                            .cells = {{"idle a step"}, {"saves up to"}}};
    static const struct grid_row in_all = {.name = "What to fix",
                                           .cells = {{"idle"}, {"saves up to"}}};
    if (profile->finding_count > 0) {
        page_table(page, steps_of_one(profile) > 0 ? &by_step : &in_all, fill, profile);
    }
}

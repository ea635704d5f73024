#include "report/text/summary.h"

#include "analysis/verdict.h"
#include "report/text/conclusion.h"
#include "report/text/summary_sensors.h"
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void describe_devices(const struct profile *profile, char *text, size_t size) {
    const struct profile_device *first = profile->devices;
    size_t alike = 0;
    while (alike < profile->device_count && strcmp(first[alike].name, first->name) == 0) {
        alike++;
    }
    if (profile->device_count == 0) {
        snprintf(text, size, "no GPU seen");
    } else if (profile->device_count == 1) {
        snprintf(text, size, "%.99s (device %d)", first->name, first->index);
    } else if (alike == profile->device_count) {
        snprintf(text, size, "%zu x %.99s", alike, first->name);
    } else {
        snprintf(text, size, "%.99s and %zu more", first->name, profile->device_count - 1);
    }
}

static const char *unfinished_words(enum liveness liveness) {
    return liveness == LIVENESS_GONE
               ? "The program ended without a last report; these figures are from before that."
           : liveness == LIVENESS_RUNNING ? "The program is still running."
                                          : "The program was still running when this was written.";
}

void summary_heading(const struct profile *profile, struct page *page) {
    char devices[160];
    describe_devices(profile, devices, sizeof devices);
    char rank[32] = "";
    if (profile->process.ranked) {
        snprintf(rank, sizeof rank, ", rank %" PRIu64, profile->process.rank);
    }
    page_sentence(page, "gputime: %.200s on %.200s, pid %d%s, %s, wall time %s",
                  profile->process.command, profile->process.host, profile->process.pid, rank,
                  devices, figure_time(profile->wall_ns, page->unit).text);
    if (!profile->complete && profile->ended) {
        page_sentence(page, "The program went on to run another in its place (exec).");
    } else if (!profile->complete) {
        page_sentence(page, "%s", unfinished_words(profile->process.liveness));
    } else if (profile->ended && strcmp(profile->ended, "exit") != 0) {
        page_sentence(page, "The run was ended by %.40s.", profile->ended);
    }
    if (profile->resets > 0 || profile->paused_ns > 0) {
        page_sentence(page, "The figures leave out%s%s%s%s%s.",
                      profile->resets ? " all before the program's last reset" : "",
                      profile->resets && profile->paused_ns ? ", and" : "",
                      profile->paused_ns ? " " : "",
                      profile->paused_ns ? figure_time(profile->paused_ns, page->unit).text : "",
                      profile->paused_ns ? " of pauses" : "");
    }
}

void summary_conclusion(const struct profile *profile, struct page *page) {
    struct conclusion conclusion;
    conclusion_draw(&conclusion, profile, page->unit, page->scratch);
    for (size_t i = 0; i < conclusion.count; i++) {
        page_sentence(page, "%s", conclusion.lines[i]);
    }
}

/* A table that the conclusion sends the reader to is shown too. */
static void write_brief_tables(const struct profile *profile, struct page *page) {
    struct judgement judgement = verdict_find(profile);
    enum verdict verdict =
        judgement.verdict == VERDICT_NO_WORK ? judgement.working_verdict : judgement.verdict;
    summary_steps(profile, page);
    summary_sensors(profile, page);
    summary_regions(profile, page);
    struct page uncut = *page;
    uncut.top = USUAL_ROWS_PER_TABLE;
    summary_timers(profile, &uncut);
    summary_kernels(profile, page);
    if (verdict == VERDICT_COPY_BOUND || profile->launches.calls == 0) {
        summary_copies(profile, page);
    }
    if (verdict == VERDICT_SYNC_STALLED && profile->finding_count == 0) {
        summary_waits(profile, page);
    }
    summary_coverage(profile, page);
}

void summary_hint(const struct profile *profile, struct page *page) {
    if (page->brief && profile->launches.calls > 0) {
        page_sentence(page, "For every table, use `gputime report --full` or set GPUTIME_TOP.");
    }
}

void summary_tables(const struct profile *profile, struct page *page) {
    summary_findings(profile, page);
    if (page->brief) {
        struct page cut = *page;
        cut.top = BRIEF_ROWS;
        write_brief_tables(profile, &cut);
        return;
    }
    summary_steps(profile, page);
    summary_sensors(profile, page);
    summary_regions(profile, page);
    summary_timers(profile, page);
    summary_kernels(profile, page);
    summary_copies(profile, page);
    summary_waits(profile, page);
    summary_idle(profile, page);
    summary_coverage(profile, page);
    for (size_t i = 0; i < profile->device_count; i++) {
        if (profile->devices[i].uuid || profile->devices[i].bus_id) {
            page_sentence(page, "GPU: %s.", device_identity_words(&profile->devices[i]).text);
        }
    }
}

void summary_write(const struct profile *profile, struct page *page) {
    if (page->top == 0) {
        page->top = USUAL_ROWS_PER_TABLE;
        page->brief = true;
    }
    summary_heading(profile, page);
    summary_hang(profile, page);
    summary_conclusion(profile, page);
    summary_tables(profile, page);
    summary_hint(profile, page);
}

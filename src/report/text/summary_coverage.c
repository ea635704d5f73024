/* The summary's last lines: what was not timed, what was folded, and what the profiler cost. */
#include "analysis/verdict.h"
#include "report/text/summary_blind.h"
#include <stdio.h>
#include <string.h>

#define ADVISED_PERCENT 2
/* Generously, what a wait takes beyond the work that it waits for. */
#define WAKE_UP_NS 50000

static void write_launch_counts(const struct profile *profile, struct page *page) {
    if (summary_is_blind(profile)) {
        page_sentence(
            page, "Launches, copies and waits are seen only under LD_PRELOAD or `gputime run`.");
        return;
    }
    char reasons[1024] = "";
    for (size_t i = 0; i < UNTIMED_REASON_COUNT; i++) {
        size_t length = strlen(reasons);
        if (profile->untimed[i] > 0) {
            snprintf(reasons + length, sizeof reasons - length, "%s%s %s",
                     length ? ", " : " Not timed: ", figure_count(profile->untimed[i]).text,
                     untimed_labels[i].words);
        }
    }
    page_sentence(page, "Coverage: %s launch%s seen, %s timed.%s%s",
                  figure_count(profile->launches.calls).text,
                  profile->launches.calls == 1 ? "" : "es",
                  figure_count(profile->launches.timed).text, reasons, reasons[0] ? "." : "");
}

static void write_cost(const struct profile *profile, const struct findings *findings,
                       struct page *page) {
    bool advises = profile->backend == BACKEND_EVENTS && profile->budget_ppm == 0 &&
                   findings->overhead_ns > findings->run_ns / 100 * ADVISED_PERCENT;
    page_sentence(page, "Profiler's own cost: %s of the run (CPU %s, GPU %s).%s",
                  figure_fine_percent(findings->overhead_ns, findings->run_ns).text,
                  figure_time(profile->overhead_cpu_ns, page->unit).text,
                  profile->overhead_gpu_unknown
                      ? "not measured"
                      : figure_time(profile->overhead_gpu_ns, page->unit).text,
                  advises ? " GPUTIME_BUDGET=1% caps it." : "");
}

/* Only the main thread's waits: several threads may wait for the same work. */
static bool waited_longer_than_estimated(const struct profile *profile) {
    uint64_t work_ns = profile->launches.gpu_ns + profile->launches.margin_ns;
    for (size_t kind = 0; kind < COPY_KIND_COUNT; kind++) {
        work_ns += profile->copies[kind][0].work.gpu_ns + profile->copies[kind][1].work.gpu_ns;
    }
    uint64_t wait_ns = 0;
    for (size_t i = 0; i < profile->wait_count; i++) {
        const struct profile_wait *wait = profile->waits[i];
        if (wait_is_for_gpu(wait->kind) && !wait->other_thread) {
            wait_ns += excess(wait->wait_ns, wait->calls * WAKE_UP_NS);
        }
    }
    return wait_ns > work_ns + work_ns / 4;
}

void summary_coverage(const struct profile *profile, struct page *page) {
    struct findings findings = verdict_find(profile);
    out_text(page->out, "\n");
    write_launch_counts(profile, page);
    if (profile->launches.estimated > 0) {
        page_sentence(
            page,
            "~ marks an estimate from the timed launches. Busy and idle time are not measured.");
        if (waited_longer_than_estimated(profile)) {
            page_sentence(page,
                          "The CPU waited longer than the estimate allows: a few launches may be "
                          "far longer than the timed ones. Run without the budget to see them.");
        }
    } else if (profile->launches.timed > 0 && !profile_idle_known(profile)) {
        page_sentence(page, "Busy and idle time are not measured where work went untimed.");
    }
    if (profile->unattributed_idle_ns > findings.devices.idle_ns / 20) {
        page_sentence(page,
                      "%s of the idle time is unattributed: the clocks' alignment was too loose, "
                      "or the regions' history too short.",
                      figure_time(profile->unattributed_idle_ns, page->unit).text);
    }
    for (size_t i = 0; i < NOTE_COUNT; i++) {
        if (profile->notes[i] > 0) {
            page_sentence(page, "%s: %s.", note_labels[i].words,
                          figure_count(profile->notes[i]).text);
        }
    }
    if (!profile->overhead_cpu_unknown &&
        (profile->launches.calls > 0 || profile->overhead_cpu_ns > 0)) {
        write_cost(profile, &findings, page);
    }
}

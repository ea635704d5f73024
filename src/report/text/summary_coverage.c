/* The summary's last lines: what was not timed, what was folded, and what the profiler cost. */
#include "analysis/verdict.h"
#include "report/text/summary_blind.h"
#include <stdio.h>
#include <string.h>

#define ADVISED_PPM 20000
/* Dispatch time is worth a line where this much a launch would be over 1% of the GPU time. */
#define DISPATCH_NS 2000

static void write_launch_counts(const struct profile *profile, struct page *page) {
    if (summary_is_blind(profile)) {
        page_sentence(page, "Launches, copies and waits are seen only under LD_PRELOAD or `gputime "
                            "run`. To see kernels, start the program as `gputime run python "
                            "train.py`, or a notebook's kernel as `gputime run jupyter lab`.");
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

static void write_cost(const struct profile *profile, const struct judgement *judgement,
                       struct page *page) {
    /* A file without the slowdown has only its two parts, of which the larger stands in. */
    uint64_t ppm = !profile->slowdown_unknown
                       ? profile->slowdown_ppm
                       : (uint64_t)((unsigned __int128)judgement->overhead_ns * 1000000 /
                                    greater(judgement->run_ns, 1));
    bool advises =
        profile->backend == BACKEND_EVENTS && profile->budget_ppm == 0 && ppm > ADVISED_PPM;
    page_sentence(page, "Profiler's own cost: %s of the run (CPU %s, GPU %s).%s",
                  figure_fine_percent(ppm, 1000000).text,
                  figure_time(profile->overhead_cpu_ns, page->unit).text,
                  profile->overhead_gpu_unknown
                      ? "not measured"
                      : figure_time(profile->overhead_gpu_ns, page->unit).text,
                  advises ? " GPUTIME_BUDGET=0.5% caps it." : "");
}

static void write_doubts(const struct profile *profile, struct page *page) {
    const struct launches *launches = &profile->launches;
    if (launches->estimated > 0) {
        page_sentence(
            page,
            "~ marks an estimate from the timed launches; GPUTIME_BUDGET=off times them all.");
    }
    if (profile->unassigned_gpu_ns > launches->gpu_ns / 50) {
        page_sentence(
            page,
            "%s of the GPU time was in long launches that were not timed. It is shared out "
            "among the kernels around them.",
            figure_time(profile->unassigned_gpu_ns, page->unit).text);
    }
    if (launches->timed > 0 && !profile_idle_known(profile)) {
        page_sentence(page, "Busy and idle time are not measured where work went untimed.");
    }
    if (profile->backend == BACKEND_EVENTS && !profile->dispatch_removed && launches->timed > 0 &&
        launches->timed + launches->estimated > launches->gpu_ns / 100 / DISPATCH_NS) {
        page_sentence(
            page,
            "Short kernels read long on this GPU, by the 1 to 2 us that it takes to start each.");
    }
}

void summary_coverage(const struct profile *profile, struct page *page) {
    struct judgement judgement = verdict_find(profile);
    out_text(page->out, "\n");
    write_launch_counts(profile, page);
    write_doubts(profile, page);
    if (profile->unattributed_idle_ns > judgement.devices.idle_ns / 20) {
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
        write_cost(profile, &judgement, page);
    }
}

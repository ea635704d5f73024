#include "report/text/conclusion.h"

#include "analysis/verdict.h"
#include "report/text/summary.h"
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Idle time under this part of the run, and a cause under this part of it, are not worth words. */
#define NEGLIGIBLE 20

static const struct {
    const char *name;
    const char *advice;
} verdicts[] = {
    [VERDICT_NONE] = {"", ""},
    [VERDICT_GPU_BOUND] = {"GPU-bound: ", "To go faster, start with the top kernels."},
    [VERDICT_CPU_STARVED] = {"Starved by CPU work: ",
                             "Shorten that work, or overlap it with the GPU's."},
    [VERDICT_LAUNCH_BOUND] = {"Launch-bound: ",
                              "Fuse the small kernels, or replay them as a graph."},
    [VERDICT_SYNC_STALLED] = {"Stalled by synchronisations: ",
                              "Remove the most frequent waits below."},
    [VERDICT_COPY_BOUND] = {"Copy-bound: ", "Copy less, or from pinned memory on a second stream."},
    [VERDICT_COMMUNICATION_BOUND] = {"Communication-bound: ",
                                     "Overlap them, or look for a slow rank."},
};

struct draft {
    struct conclusion *conclusion;
    const struct profile *profile;
    struct findings findings;
    enum time_unit unit;
    struct arena *scratch;
};

__attribute__((format(printf, 2, 3))) static void say(struct draft *draft, const char *format,
                                                      ...) {
    char *line = draft->conclusion->lines[draft->conclusion->count];
    size_t length = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, sizeof draft->conclusion->lines[0] - length, format, arguments);
    va_end(arguments);
}

static void end_line(struct draft *draft) {
    draft->conclusion->count += draft->conclusion->lines[draft->conclusion->count][0] != '\0';
}

#define TIME(ns) figure_time(ns, draft->unit).text

static bool idle_matters(const struct profile_device *gpu) {
    return gpu->idle_ns > (gpu->busy_ns + gpu->idle_ns) / NEGLIGIBLE;
}

static void say_busy(struct draft *draft) {
    const struct findings *findings = &draft->findings;
    const struct profile_device *gpu = &findings->devices;
    uint64_t span_ns = gpu->busy_ns + gpu->idle_ns;
    say(draft, "%sGPU busy %s of %s", verdicts[findings->verdict].name,
        figure_percent(gpu->busy_ns, span_ns).text, TIME(span_ns / findings->device_count));
    if (findings->device_count > 1) {
        say(draft, ", on average over %s devices", figure_count(findings->device_count).text);
    }
    say(draft, gpu->estimated ? " (estimated)." : ".");
    if (findings->verdict == VERDICT_COPY_BOUND) {
        say(draft, " For %s only copies ran.", TIME(gpu->copy_only_ns));
    } else if (findings->verdict == VERDICT_COMMUNICATION_BOUND) {
        say(draft, " For %s only NCCL's kernels ran.", TIME(gpu->collective_only_ns));
    } else if (idle_matters(gpu) && findings->idle_region) {
        say(draft, " %s of the idle time fell in %s.", TIME(findings->idle_region->idle_ns),
            summary_path(findings->idle_region).text);
    } else if (idle_matters(gpu) && draft->profile->gap_count > 0 &&
               draft->profile->gaps[0]->idle_ns > gpu->idle_ns / 5) {
        const struct profile_gap *gap = draft->profile->gaps[0];
        say(draft, " %s of the idle time fell between %s and %s.", TIME(gap->idle_ns),
            summary_work(gap->before, 40, draft->scratch).text,
            summary_work(gap->after, 40, draft->scratch).text);
    }
    if (findings->verdict != VERDICT_NONE) {
        say(draft, " %s", verdicts[findings->verdict].advice);
    }
}

static void say_causes(struct draft *draft) {
    const struct profile_device *gpu = &draft->findings.devices;
    uint64_t left_ns[IDLE_CAUSE_COUNT];
    memcpy(left_ns, gpu->idle_causes_ns, sizeof left_ns);
    say(draft, "Idle %s", TIME(gpu->idle_ns));
    for (const char *joint = ":";; joint = ",") {
        size_t top = 0;
        for (size_t cause = 1; cause < IDLE_CAUSE_COUNT; cause++) {
            top = left_ns[cause] > left_ns[top] ? cause : top;
        }
        if (left_ns[top] <= gpu->idle_ns / NEGLIGIBLE) {
            break;
        }
        say(draft, "%s %s %s", joint, figure_percent(left_ns[top], gpu->idle_ns).text,
            idle_labels[top].words);
        left_ns[top] = 0;
    }
    say(draft, ".");
}

static void say_totals(struct draft *draft) {
    const struct profile *profile = draft->profile;
    const struct launches *launches = &profile->launches;
    if (launches->estimated > 0) {
        say(draft, "GPU time about %s (estimated; 95%% interval +-%s).", TIME(launches->gpu_ns),
            TIME(launches->margin_ns));
    } else {
        say(draft, "GPU time %s.",
            profile_gpu_known(profile, launches) ? TIME(launches->gpu_ns) : "not measured");
    }
    say(draft, " The CPU spent %s in launch calls and %s waiting", TIME(launches->launch_ns),
        TIME(profile->sync_ns));
    bool in_copies = draft->findings.main_wait == WAIT_COPY &&
                     draft->findings.main_wait_ns > profile->sync_ns / 2;
    say(draft, in_copies ? ", mostly in blocking copies." : ".");
}

static void say_collectives(struct draft *draft) {
    const struct findings *findings = &draft->findings;
    say(draft, "NCCL's kernels took %s", TIME(findings->collective_ns));
    if (findings->devices.measured && profile_overlap_known(draft->profile)) {
        say(draft, "; for %s no other kernel overlapped them",
            TIME(findings->devices.collective_only_ns));
    }
    say(draft, ".");
}

void conclusion_draw(struct conclusion *conclusion, const struct profile *profile,
                     enum time_unit unit, struct arena *scratch) {
    *conclusion = (struct conclusion){.count = 0};
    struct draft draft = {conclusion, profile, verdict_find(profile), unit, scratch};
    const struct profile_device *gpu = &draft.findings.devices;
    if (gpu->busy_ns + gpu->idle_ns > 0) {
        say_busy(&draft);
        end_line(&draft);
    }
    if (idle_matters(gpu)) {
        say_causes(&draft);
        end_line(&draft);
    }
    bool waited = profile->syncs > 0 || profile->sync_ns > 0;
    if (profile->launches.calls > 0 || (waited && profile->backend != BACKEND_CPU)) {
        say_totals(&draft);
        end_line(&draft);
    }
    if (draft.findings.collective_ns > 0) {
        say_collectives(&draft);
        end_line(&draft);
    }
}

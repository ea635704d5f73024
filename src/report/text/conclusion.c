#include "report/text/conclusion.h"

#include "analysis/verdict.h"
#include "report/text/summary.h"
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Idle time under this part of the run, and a cause under this part of it, are not worth words. */
#define NEGLIGIBLE 20
#define OTHER_DEVICES_SHOWN 8

static const char *const advice[] = {
    [VERDICT_NONE] = "",
    [VERDICT_GPU_BOUND] = " To go faster, start with the top kernels.",
    [VERDICT_CPU_STARVED] = " Speed that code up, or overlap it with the GPU's work.",
    [VERDICT_LAUNCH_BOUND] = " Use CUDA graphs, torch.compile or larger batches.",
    [VERDICT_SYNC_STALLED] = " Remove the most frequent waits below.",
    [VERDICT_COPY_BOUND] = " Copy less, or from pinned memory on a second stream.",
    [VERDICT_COMMUNICATION_BOUND] = " Overlap them, or look for a slow rank.",
    [VERDICT_NO_WORK] = "",
    [VERDICT_OTHER_STAGE] = " The devices take turns; micro-batches would let them overlap.",
};

struct draft {
    struct conclusion *conclusion;
    const struct profile *profile;
    struct judgement judgement;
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

static void say_verdict(struct draft *draft, enum verdict verdict,
                        const struct profile_device *gpu) {
    say(draft, "%s%sGPU busy %s", verdict_name(verdict), verdict == VERDICT_NONE ? "" : ": ",
        figure_percent(gpu->busy_ns, gpu->busy_ns + gpu->idle_ns).text);
}

static void say_exposed(struct draft *draft, enum verdict verdict,
                        const struct profile_device *gpu) {
    if (verdict == VERDICT_COPY_BOUND) {
        say(draft, " For %s only copies ran.", TIME(gpu->copy_only_ns));
    } else if (verdict == VERDICT_COMMUNICATION_BOUND) {
        say(draft, " For %s only collectives ran.", TIME(gpu->collective_only_ns));
    }
}

/* The gaps are those of the whole run, so one that only start-up had must not be named. */
static const struct profile_gap *main_gap(const struct draft *draft) {
    const struct profile *profile = draft->profile;
    uint64_t idle_ns = draft->judgement.gpu.idle_ns;
    bool mostly_judged = draft->judgement.devices.idle_ns <= idle_ns + idle_ns / 5;
    return profile->gap_count > 0 && mostly_judged && profile->gaps[0]->idle_ns > idle_ns / 5
               ? profile->gaps[0]
               : NULL;
}

/* A finding that names the line says it better than the kernels on either side. */
static void say_where(struct draft *draft) {
    const struct judgement *judgement = &draft->judgement;
    const struct profile_gap *gap = main_gap(draft);
    bool has_line =
        draft->profile->finding_count > 0 && draft->profile->findings[0]->kind != FINDING_BEFORE;
    if (judgement->idle_region) {
        say(draft, " %s of the idle time fell in %s.", TIME(judgement->idle_region->idle_ns),
            summary_path(judgement->idle_region).text);
    } else if (gap && !has_line) {
        say(draft, " %s of the idle time fell between %s and %s.", TIME(gap->idle_ns),
            summary_work(gap->before, 40, draft->scratch).text,
            summary_work(gap->after, 40, draft->scratch).text);
    }
}

static void say_advice(struct draft *draft, enum verdict verdict) {
    const struct profile *profile = draft->profile;
    const struct profile_finding *first = profile->finding_count ? profile->findings[0] : NULL;
    if (verdict == VERDICT_COMMUNICATION_BOUND &&
        profile->balance.waiting_ns > profile->balance.communication_ns / 2) {
        say(draft,
            " Most of that is waiting for the last rank, so a faster network would not help.");
    } else if (verdict == VERDICT_CPU_STARVED && first && profile->member_count == 0 &&
               finding_awaits_ranks(first, profile->process.ranked)) {
        say(draft,
            " It seems to wait for other ranks; `gputime report` on the job's folder tells.");
    } else if (verdict != VERDICT_GPU_BOUND || !first) {
        say(draft, "%s", advice[verdict]);
    }
}

static void say_busy(struct draft *draft) {
    const struct judgement *judgement = &draft->judgement;
    const struct profile_device *gpu = &judgement->gpu;
    enum verdict verdict = judgement->verdict;
    uint64_t span_ns = gpu->busy_ns + gpu->idle_ns;
    bool leaves_out = judgement->run_ns > span_ns + span_ns / 100;
    say_verdict(draft, verdict, gpu);
    say(draft, " of %s%s", TIME(span_ns), judgement->of_steps && leaves_out ? " in steps" : "");
    if (judgement->device_count > 1 && draft->profile->member_count == 0) {
        say(draft, " on device %d", gpu->index);
    }
    say(draft, gpu->estimated ? " (estimated)." : ".");
    say_exposed(draft, verdict, gpu);
    if (verdict != VERDICT_COPY_BOUND && verdict != VERDICT_COMMUNICATION_BOUND &&
        verdict != VERDICT_OTHER_STAGE && idle_matters(gpu)) {
        say_where(draft);
    }
    say_advice(draft, verdict);
}

static void say_no_work(struct draft *draft) {
    const struct judgement *judgement = &draft->judgement;
    const struct profile_judged *judged = &draft->profile->judged;
    struct profile_device gpu = {.busy_ns = excess(judged->span_ns, judged->idle_ns),
                                 .idle_ns = judged->idle_ns};
    say_verdict(draft, VERDICT_NO_WORK, &gpu);
    say(draft, " of %s. For %s the program slept until work came.", TIME(judged->span_ns),
        TIME(judged->no_work_ns));
    end_line(draft);
    say(draft, "While it works: ");
    say_verdict(draft, judgement->working_verdict, &judgement->working);
    say(draft, ".");
    say_exposed(draft, judgement->working_verdict, &judgement->working);
    say_advice(draft, judgement->working_verdict);
}

/* Those that differ from the busiest get their own verdict. */
static void say_other_devices(struct draft *draft) {
    const struct judgement *judgement = &draft->judgement;
    size_t said = 0;
    for (size_t i = 0; i < draft->profile->device_count && said < OTHER_DEVICES_SHOWN; i++) {
        struct profile_device gpu;
        enum verdict verdict =
            verdict_of_device(draft->profile, judgement, &draft->profile->devices[i], &gpu);
        if (verdict != VERDICT_NONE && verdict != judgement->verdict) {
            say(draft, "%sDevice %d: ", said++ ? " " : "", gpu.index);
            say_verdict(draft, verdict, &gpu);
            say(draft, ".");
        }
    }
}

static void say_causes(struct draft *draft, const struct profile_device *gpu) {
    uint64_t left_ns[IDLE_CAUSE_COUNT];
    memcpy(left_ns, gpu->idle_causes_ns, sizeof left_ns);
    say(draft, "Idle %s%s", TIME(gpu->idle_ns),
        draft->judgement.verdict == VERDICT_NO_WORK ? " while it works" : "");
    for (const char *joint = ":";; joint = ",") {
        size_t top = 0;
        for (size_t cause = 1; cause < IDLE_CAUSE_COUNT; cause++) {
            top = left_ns[cause] > left_ns[top] ? cause : top;
        }
        if (left_ns[top] <= gpu->idle_ns / NEGLIGIBLE) {
            break;
        }
        say(draft, "%s %s %s", joint, figure_percent(left_ns[top], gpu->idle_ns).text,
            top == IDLE_LAUNCH ? "launching kernels" : idle_labels[top].words);
        left_ns[top] = 0;
    }
    say(draft, ".");
}

static void say_totals(struct draft *draft) {
    const struct profile *profile = draft->profile;
    const struct launches *launches = &profile->launches;
    if (profile_gpu_known(profile, launches) && launches_lack_time(launches)) {
        say(draft, "GPU time at least %s.", TIME(launches->gpu_ns));
    } else if (launches->estimated > 0) {
        say(draft, "GPU time about %s (estimated; 95%% interval +-%s).", TIME(launches->gpu_ns),
            TIME(launches->margin_ns));
    } else {
        say(draft, "GPU time %s.",
            profile_gpu_known(profile, launches) ? TIME(launches->gpu_ns) : "not measured");
    }
    say(draft, " The CPU spent %s in launch calls and %s waiting", TIME(launches->launch_ns),
        TIME(profile->sync_ns));
    bool in_copies = draft->judgement.main_wait == WAIT_COPY &&
                     draft->judgement.main_wait_ns > profile->sync_ns / 2;
    say(draft, in_copies ? ", mostly in blocking copies." : ".");
}

static void say_collectives(struct draft *draft) {
    const struct judgement *judgement = &draft->judgement;
    if (judgement->collective_ns > 0) {
        say(draft, "Collectives took %s", TIME(judgement->collective_ns));
        if (judgement->devices.measured && profile_overlap_known(draft->profile) &&
            judgement->mixed_ns == 0) {
            say(draft, "; for %s no other kernel overlapped them",
                TIME(lesser(judgement->devices.collective_only_ns, judgement->collective_ns)));
        }
        say(draft, judgement->mixed_ns > 0 ? ". " : ".");
    }
    if (judgement->mixed_ns > 0) {
        say(draft,
            "Graphs that hold collectives took %s; gputime can't tell how much of that is "
            "communication without GPUTIME_BACKEND=cupti.",
            TIME(judgement->mixed_ns));
    }
}

void conclusion_draw(struct conclusion *conclusion, const struct profile *profile,
                     enum time_unit unit, struct arena *scratch) {
    *conclusion = (struct conclusion){.count = 0};
    struct draft draft = {conclusion, profile, verdict_find(profile), unit, scratch};
    bool no_work = draft.judgement.verdict == VERDICT_NO_WORK;
    const struct profile_device *gpu = no_work ? &draft.judgement.working : &draft.judgement.gpu;
    if (no_work) {
        say_no_work(&draft);
    } else if (gpu->busy_ns + gpu->idle_ns > 0) {
        say_busy(&draft);
    }
    end_line(&draft);
    say_other_devices(&draft);
    end_line(&draft);
    if (idle_matters(gpu) && draft.judgement.verdict != VERDICT_OTHER_STAGE) {
        say_causes(&draft, gpu);
        end_line(&draft);
    }
    bool waited = profile->syncs > 0 || profile->sync_ns > 0;
    if (profile->launches.calls > 0 || (waited && profile->backend != BACKEND_CPU)) {
        say_totals(&draft);
        end_line(&draft);
    }
    say_collectives(&draft);
    end_line(&draft);
}

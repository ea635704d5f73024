#include "analysis/verdict.h"

#include <string.h>

#define GPU_BOUND_PERCENT 80
#define EXPOSED_PERCENT 30
#define IDLE_PERCENT 20
#define CAUSE_PERCENT 50
#define SHORT_GAPS_PERCENT 75
#define REGION_PERCENT 20
#define LEAST_RUN_PERCENT 1
/* A device with less than this of the busiest one's work has no say. */
#define USED_PERCENT 5
/* Events have "a resolution of around 0.5 microseconds", says cuda.h. */
#define SHORT_KERNEL_NS 2000

static bool reaches(uint64_t part, uint64_t percent, uint64_t whole) {
    return part > 0 && (unsigned __int128)part * 100 >= (unsigned __int128)whole * percent;
}

static void add_device(struct profile_device *sum, const struct profile_device *device) {
    sum->measured = true;
    sum->estimated = sum->estimated || device->estimated;
    sum->busy_ns += device->busy_ns;
    sum->idle_ns += device->idle_ns;
    sum->copy_only_ns += device->copy_only_ns;
    sum->collective_only_ns += device->collective_only_ns;
    for (size_t cause = 0; cause < IDLE_CAUSE_COUNT; cause++) {
        sum->idle_causes_ns[cause] += device->idle_causes_ns[cause];
    }
}

const char *verdict_name(enum verdict verdict) {
    static const char *const names[] = {
        [VERDICT_NONE] = "",
        [VERDICT_GPU_BOUND] = "GPU-bound",
        [VERDICT_CPU_STARVED] = "Starved by CPU work",
        [VERDICT_LAUNCH_BOUND] = "Launch-bound",
        [VERDICT_SYNC_STALLED] = "Stalled by synchronisations",
        [VERDICT_COPY_BOUND] = "Copy-bound",
        [VERDICT_COMMUNICATION_BOUND] = "Communication-bound",
        [VERDICT_NO_WORK] = "Waiting for work",
        [VERDICT_OTHER_STAGE] = "Waiting for another stage",
    };
    return names[verdict];
}

/* Idle time is judged as it would be without the profiler's part; busy time against all of it. So
 * the profiler's cost never tips a run into a verdict. */
static enum verdict judge(const struct profile_device *gpu, uint64_t mixed_ns) {
    uint64_t span_ns = gpu->busy_ns + gpu->idle_ns;
    uint64_t idle_ns = excess(gpu->idle_ns, gpu->idle_causes_ns[IDLE_PROFILER]);
    bool by_copies = gpu->copy_only_ns > gpu->collective_only_ns;
    uint64_t exposed_ns = by_copies ? gpu->copy_only_ns : gpu->collective_only_ns;
    if (reaches(exposed_ns, EXPOSED_PERCENT, span_ns) && exposed_ns >= idle_ns) {
        return by_copies ? VERDICT_COPY_BOUND : VERDICT_COMMUNICATION_BOUND;
    }
    if (reaches(excess(gpu->busy_ns, gpu->copy_only_ns + gpu->collective_only_ns + mixed_ns),
                GPU_BOUND_PERCENT, span_ns)) {
        return VERDICT_GPU_BOUND;
    }
    if (!reaches(idle_ns, IDLE_PERCENT, gpu->busy_ns + idle_ns)) {
        return VERDICT_NONE;
    }
    const uint64_t *causes_ns = gpu->idle_causes_ns;
    if (reaches(causes_ns[IDLE_STALL], CAUSE_PERCENT, idle_ns)) {
        return VERDICT_SYNC_STALLED;
    }
    if (!reaches(causes_ns[IDLE_CPU] + causes_ns[IDLE_LAUNCH], CAUSE_PERCENT, idle_ns)) {
        return VERDICT_NONE;
    }
    return causes_ns[IDLE_CPU] >= causes_ns[IDLE_LAUNCH] ? VERDICT_CPU_STARVED
                                                         : VERDICT_LAUNCH_BOUND;
}

/* Whether to judge the steps and not the run. Where devices run loops of their own in turn, the
 * steps are only one device's part. */
static bool has_steady_steps(const struct profile *profile) {
    const struct profile_steps *steps = &profile->steps;
    bool is_one_part = profile->device_count > 1 && steps->other_ns > steps->steady.wall_ns / 2;
    bool leaves_out = false;
    for (size_t i = 0; i < profile->device_count; i++) {
        const struct profile_device *gpu = &profile->devices[i];
        leaves_out = leaves_out || gpu->in_steps.busy_ns < gpu->busy_ns ||
                     gpu->in_steps.idle_ns < gpu->idle_ns;
    }
    return steps->steady_count > 0 && steps->gpu_known && leaves_out && !is_one_part;
}

/* Steps that lack their GPU figures still tell where start-up ends, and `judged` begins there. */
static bool has_only_a_start(const struct profile *profile) {
    return profile->steps.steady_count > 0 && !profile->steps.gpu_known &&
           profile->device_count == 1 && profile->judged.span_ns > 0;
}

static void leave_out_start(struct profile_device *gpu, const struct profile_judged *judged) {
    uint64_t busy_ns = excess(judged->span_ns, judged->idle_ns);
    uint64_t *causes_ns = gpu->idle_causes_ns;
    uint64_t others_ns = excess(gpu->idle_ns, causes_ns[IDLE_CPU]);
    for (size_t cause = 0; cause < IDLE_CAUSE_COUNT; cause++) {
        causes_ns[cause] =
            scaled(causes_ns[cause], excess(judged->idle_ns, judged->cpu_ns), others_ns);
    }
    causes_ns[IDLE_CPU] = judged->cpu_ns;
    gpu->copy_only_ns = scaled(gpu->copy_only_ns, busy_ns, gpu->busy_ns);
    gpu->collective_only_ns = scaled(gpu->collective_only_ns, busy_ns, gpu->busy_ns);
    gpu->busy_ns = busy_ns;
    gpu->idle_ns = judged->idle_ns;
}

static struct profile_device in_judged_time(const struct profile *profile,
                                            const struct profile_device *device) {
    struct profile_device gpu = *device;
    if (has_steady_steps(profile)) {
        gpu.busy_ns = device->in_steps.busy_ns;
        gpu.idle_ns = device->in_steps.idle_ns;
        gpu.copy_only_ns = device->in_steps.copy_only_ns;
        gpu.collective_only_ns = device->in_steps.collective_only_ns;
        memcpy(gpu.idle_causes_ns, device->in_steps.idle_causes_ns, sizeof gpu.idle_causes_ns);
    } else if (has_only_a_start(profile)) {
        leave_out_start(&gpu, &profile->judged);
    }
    return gpu;
}

/* A framework's time per operation lies between its launch calls, and shows as short gaps. Among
 * longer ones they prove nothing, unless the samples put launching first: a busy machine stretches
 * some of them. */
static void count_short_gaps_as_launching(const struct profile *profile, struct profile_device *gpu,
                                          uint64_t cpu_ns) {
    uint64_t short_ns = profile->judged.short_gaps_ns;
    bool comes_first = profile->finding_count > 0 && profile->findings[0]->kind == FINDING_LAUNCHES;
    uint64_t moved_ns = scaled(gpu->idle_causes_ns[IDLE_CPU], lesser(short_ns, cpu_ns), cpu_ns);
    uint64_t *causes_ns = gpu->idle_causes_ns;
    if (reaches(causes_ns[IDLE_LAUNCH] + moved_ns, comes_first ? CAUSE_PERCENT : SHORT_GAPS_PERCENT,
                causes_ns[IDLE_LAUNCH] + causes_ns[IDLE_CPU])) {
        causes_ns[IDLE_CPU] -= moved_ns;
        causes_ns[IDLE_LAUNCH] += moved_ns;
    }
}

/* A device counts all of a graph that holds a collective as communication. Leaves only what is
 * known to be, and returns what may be either. */
static uint64_t split_graphs(const struct profile *profile, struct profile_device *gpu) {
    uint64_t collective_ns = 0;
    uint64_t mixed_ns = 0;
    uint64_t counted_ns = 0;
    for (size_t i = 0; i < profile->kernel_count; i++) {
        const struct profile_kernel *kernel = profile->kernels[i];
        if (kernel->collective || kernel->holds_collective) {
            struct time_split split = kernel_time_split(kernel, kernel->launches.gpu_ns);
            collective_ns += split.collective_ns;
            mixed_ns += split.mixed_ns;
            counted_ns += kernel->launches.gpu_ns;
        }
    }
    uint64_t alone_ns = gpu->collective_only_ns;
    gpu->collective_only_ns = counted_ns ? scaled(alone_ns, collective_ns, counted_ns) : alone_ns;
    return scaled(alone_ns, mixed_ns, counted_ns);
}

static bool has_a_say(const struct profile_device *gpu, const struct judgement *judgement) {
    return gpu->measured && reaches(gpu->busy_ns, USED_PERCENT, judgement->gpu.busy_ns);
}

enum verdict verdict_of_device(const struct profile *profile, const struct judgement *judgement,
                               const struct profile_device *device,
                               struct profile_device *figures) {
    *figures = in_judged_time(profile, device);
    count_short_gaps_as_launching(profile, figures, profile->judged.cpu_ns);
    uint64_t mixed_ns = split_graphs(profile, figures);
    if (!judgement->can_judge || !has_a_say(figures, judgement)) {
        return VERDICT_NONE;
    }
    if (reaches(profile->judged.no_work_ns, IDLE_PERCENT, profile->judged.span_ns)) {
        return VERDICT_NO_WORK;
    }
    enum verdict verdict = judge(figures, mixed_ns);
    const uint64_t *causes_ns = figures->idle_causes_ns;
    bool waits =
        reaches(figures->idle_ns, IDLE_PERCENT, figures->busy_ns + figures->idle_ns) &&
        reaches(causes_ns[IDLE_STALL] + causes_ns[IDLE_QUEUED], CAUSE_PERCENT, figures->idle_ns);
    return judgement->in_stages && waits ? VERDICT_OTHER_STAGE : verdict;
}

/* Steps may or may not hold the silences, so the CPU's other idle time is taken in proportion to
 * the busy time. */
static void judge_working_time(const struct profile *profile, const struct profile_device *device,
                               struct judgement *judgement) {
    const struct profile_judged *judged = &profile->judged;
    struct profile_device *gpu = &judgement->working;
    *gpu = in_judged_time(profile, device);
    uint64_t other_ns = excess(judged->cpu_ns, judged->no_work_ns);
    uint64_t cpu_ns = scaled(other_ns, gpu->busy_ns, excess(judged->span_ns, judged->idle_ns));
    gpu->idle_ns = excess(gpu->idle_ns, gpu->idle_causes_ns[IDLE_CPU]) + cpu_ns;
    gpu->idle_causes_ns[IDLE_CPU] = cpu_ns;
    count_short_gaps_as_launching(profile, gpu, other_ns);
    uint64_t mixed_ns = split_graphs(profile, gpu);
    judgement->working_verdict = judge(gpu, mixed_ns);
}

/* Devices take turns if their work, laid end to end, would fill the time. */
static void judge_devices(const struct profile *profile, struct judgement *judgement) {
    const struct profile_device *busiest = NULL;
    for (size_t i = 0; i < profile->device_count; i++) {
        struct profile_device gpu = in_judged_time(profile, &profile->devices[i]);
        if (gpu.measured && (!busiest || gpu.busy_ns > judgement->gpu.busy_ns)) {
            busiest = &profile->devices[i];
            judgement->gpu = gpu;
        }
    }
    if (!busiest) {
        return;
    }
    uint64_t work_ns = 0;
    for (size_t i = 0; i < profile->device_count; i++) {
        struct profile_device gpu = in_judged_time(profile, &profile->devices[i]);
        judgement->used_count += has_a_say(&gpu, judgement);
        work_ns += has_a_say(&gpu, judgement) ? gpu.busy_ns : 0;
    }
    judgement->in_stages =
        judgement->used_count > 1 &&
        reaches(work_ns, GPU_BOUND_PERCENT, judgement->gpu.busy_ns + judgement->gpu.idle_ns);
    struct profile_device figures = judgement->gpu;
    judgement->mixed_only_ns = split_graphs(profile, &figures);
    judgement->verdict = verdict_of_device(profile, judgement, busiest, &figures);
    judgement->gpu = figures;
    if (judgement->verdict == VERDICT_NO_WORK) {
        judge_working_time(profile, busiest, judgement);
    }
}

/* A region that is known to have been open only outside the steps is part of start-up. */
static const struct profile_region *idlest_child(const struct profile_region *parent,
                                                 bool of_steps) {
    const struct profile_region *best = NULL;
    for (const struct profile_region *child = parent->first_child; child;
         child = child->next_sibling) {
        bool counts = !of_steps || profile_region_in_steps(child).calls > 0;
        best = counts && (!best || child->idle_ns > best->idle_ns) ? child : best;
    }
    return best;
}

static const struct profile_region *find_idle_region(const struct profile *profile,
                                                     const struct judgement *judgement) {
    const struct profile_region *found = NULL;
    for (const struct profile_region *region = idlest_child(&profile->root, judgement->of_steps);
         region && reaches(region->idle_ns, REGION_PERCENT, judgement->gpu.idle_ns) &&
         (!found || reaches(region->idle_ns, EXPOSED_PERCENT, found->idle_ns));
         region = idlest_child(region, judgement->of_steps)) {
        found = region;
    }
    return found;
}

static void find_main_wait(const struct profile *profile, struct judgement *judgement) {
    uint64_t by_kind_ns[WAIT_KIND_COUNT] = {0};
    for (size_t i = 0; i < profile->wait_count; i++) {
        enum wait_kind kind = profile->waits[i]->kind;
        by_kind_ns[kind] += profile->waits[i]->wait_ns;
        if (wait_is_for_gpu(kind) && by_kind_ns[kind] > judgement->main_wait_ns) {
            judgement->main_wait = kind;
            judgement->main_wait_ns = by_kind_ns[kind];
        }
    }
}

static uint64_t longest_unfinished_wait_ns(const struct profile *profile) {
    uint64_t longest_ns = 0;
    for (size_t i = 0; i < profile->wait_count; i++) {
        const struct profile_wait *wait = profile->waits[i];
        longest_ns = greater(longest_ns, wait->unfinished ? wait->max_ns : 0);
    }
    return longest_ns;
}

struct judgement verdict_find(const struct profile *profile) {
    struct judgement judgement = {.verdict = VERDICT_NONE};
    uint64_t span_ns = 0;
    for (size_t i = 0; i < profile->device_count; i++) {
        const struct profile_device *device = &profile->devices[i];
        uint64_t own_ns = device->busy_ns + device->idle_ns;
        if (device->measured && own_ns > 0) {
            span_ns = own_ns > span_ns ? own_ns : span_ns;
            add_device(&judgement.devices, device);
            judgement.device_count++;
        }
    }
    for (size_t i = 0; i < profile->kernel_count; i++) {
        const struct profile_kernel *kernel = profile->kernels[i];
        struct time_split split = kernel_time_split(kernel, kernel->launches.gpu_ns);
        judgement.collective_ns += split.collective_ns;
        judgement.mixed_ns += split.mixed_ns;
    }
    find_main_wait(profile, &judgement);
    uint64_t gpu_ns =
        profile->overhead_gpu_ns / (judgement.device_count ? judgement.device_count : 1);
    judgement.overhead_ns = profile->overhead_cpu_ns > gpu_ns ? profile->overhead_cpu_ns : gpu_ns;
    /* Work that never ended is in no figure, and may be the whole story. */
    bool cut_short = profile->hang.work_count > 0 || longest_unfinished_wait_ns(profile) > span_ns;
    bool is_sliver = !reaches(judgement.devices.busy_ns + judgement.devices.idle_ns,
                              LEAST_RUN_PERCENT, profile->wall_ns);
    bool is_whole = !cut_short && !is_sliver;
    judgement.run_ns = is_whole && span_ns > profile->overhead_cpu_ns ? span_ns : profile->wall_ns;
    judgement.of_steps = has_steady_steps(profile) || has_only_a_start(profile);
    /* A launch that blocks hides where its call ends and its kernel begins. */
    judgement.can_judge = !cut_short && (!is_sliver || profile->steps.steady_count > 1) &&
                          profile->notes[NOTE_BLOCKING] == 0;
    judge_devices(profile, &judgement);
    if (profile_idle_known(profile)) {
        judgement.idle_region = find_idle_region(profile, &judgement);
    }
    return judgement;
}

bool verdict_too_short(const struct profile *profile, const struct profile_kernel *kernel) {
    const struct launches *launches = &kernel->launches;
    if (profile->backend != BACKEND_EVENTS || launches->timed == 0 ||
        profile->launches.timed == 0) {
        return false;
    }
    uint64_t mean_ns = launches->gpu_ns / (launches->timed + launches->estimated);
    return 2 * kernel->too_short > launches->timed || mean_ns < SHORT_KERNEL_NS ||
           mean_ns / 2 < profile->overhead_gpu_ns / profile->launches.timed;
}

#include "analysis/verdict.h"

#define GPU_BOUND_PERCENT 80
#define EXPOSED_PERCENT 30
#define IDLE_PERCENT 20
#define CAUSE_PERCENT 50
#define REGION_PERCENT 20
#define LEAST_RUN_PERCENT 1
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

/* Idle time is judged as it would be without the profiler's part; busy time against all of it. So
 * the profiler's cost never tips a run into a verdict. */
static enum verdict judge(const struct profile_device *gpu) {
    uint64_t span_ns = gpu->busy_ns + gpu->idle_ns;
    uint64_t idle_ns = excess(gpu->idle_ns, gpu->idle_causes_ns[IDLE_PROFILER]);
    bool by_copies = gpu->copy_only_ns > gpu->collective_only_ns;
    uint64_t exposed_ns = by_copies ? gpu->copy_only_ns : gpu->collective_only_ns;
    if (reaches(exposed_ns, EXPOSED_PERCENT, span_ns) && exposed_ns >= idle_ns) {
        return by_copies ? VERDICT_COPY_BOUND : VERDICT_COMMUNICATION_BOUND;
    }
    if (reaches(excess(gpu->busy_ns, gpu->copy_only_ns + gpu->collective_only_ns),
                GPU_BOUND_PERCENT, span_ns)) {
        return VERDICT_GPU_BOUND;
    }
    if (!reaches(idle_ns, IDLE_PERCENT, gpu->busy_ns + idle_ns)) {
        return VERDICT_NONE;
    }
    const uint64_t *causes_ns = gpu->idle_causes_ns;
    return reaches(causes_ns[IDLE_CPU], CAUSE_PERCENT, idle_ns)      ? VERDICT_CPU_STARVED
           : reaches(causes_ns[IDLE_STALL], CAUSE_PERCENT, idle_ns)  ? VERDICT_SYNC_STALLED
           : reaches(causes_ns[IDLE_LAUNCH], CAUSE_PERCENT, idle_ns) ? VERDICT_LAUNCH_BOUND
                                                                     : VERDICT_NONE;
}

static const struct profile_region *idlest_child(const struct profile_region *parent) {
    const struct profile_region *best = parent->first_child;
    for (const struct profile_region *child = best; child; child = child->next_sibling) {
        best = child->idle_ns > best->idle_ns ? child : best;
    }
    return best;
}

static const struct profile_region *find_idle_region(const struct profile *profile,
                                                     uint64_t idle_ns) {
    const struct profile_region *found = NULL;
    for (const struct profile_region *region = idlest_child(&profile->root);
         region && reaches(region->idle_ns, REGION_PERCENT, idle_ns) &&
         (!found || reaches(region->idle_ns, EXPOSED_PERCENT, found->idle_ns));
         region = idlest_child(region)) {
        found = region;
    }
    return found;
}

static void find_main_wait(const struct profile *profile, struct findings *findings) {
    uint64_t by_kind_ns[WAIT_KIND_COUNT] = {0};
    for (size_t i = 0; i < profile->wait_count; i++) {
        enum wait_kind kind = profile->waits[i]->kind;
        by_kind_ns[kind] += profile->waits[i]->wait_ns;
        if (wait_is_for_gpu(kind) && by_kind_ns[kind] > findings->main_wait_ns) {
            findings->main_wait = kind;
            findings->main_wait_ns = by_kind_ns[kind];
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

struct findings verdict_find(const struct profile *profile) {
    struct findings findings = {.verdict = VERDICT_NONE};
    uint64_t span_ns = 0;
    for (size_t i = 0; i < profile->device_count; i++) {
        const struct profile_device *device = &profile->devices[i];
        uint64_t own_ns = device->busy_ns + device->idle_ns;
        if (device->measured && own_ns > 0) {
            span_ns = own_ns > span_ns ? own_ns : span_ns;
            add_device(&findings.devices, device);
            findings.device_count++;
        }
    }
    for (size_t i = 0; i < profile->kernel_count; i++) {
        const struct profile_kernel *kernel = profile->kernels[i];
        findings.collective_ns +=
            symbol_is_collective(kernel->symbol) ? kernel->launches.gpu_ns : 0;
    }
    find_main_wait(profile, &findings);
    uint64_t gpu_ns =
        profile->overhead_gpu_ns / (findings.device_count ? findings.device_count : 1);
    findings.overhead_ns = profile->overhead_cpu_ns > gpu_ns ? profile->overhead_cpu_ns : gpu_ns;
    /* Work that never ended is in no figure, and may be the whole story. */
    bool cut_short = profile->hang.work_count > 0 || longest_unfinished_wait_ns(profile) > span_ns;
    bool is_sliver = !reaches(findings.devices.busy_ns + findings.devices.idle_ns,
                              LEAST_RUN_PERCENT, profile->wall_ns);
    bool is_whole = !cut_short && !is_sliver;
    findings.run_ns = is_whole && span_ns > profile->overhead_cpu_ns ? span_ns : profile->wall_ns;
    /* A launch that blocks hides where its call ends and its kernel begins. */
    bool judged = is_whole && profile->notes[NOTE_BLOCKING] == 0;
    findings.verdict = judged ? judge(&findings.devices) : VERDICT_NONE;
    if (profile_idle_known(profile)) {
        findings.idle_region = find_idle_region(profile, findings.devices.idle_ns);
    }
    return findings;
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

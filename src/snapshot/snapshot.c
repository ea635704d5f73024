#include "snapshot/snapshot.h"

#include "calls/marked_steps.h"
#include "collect/hang.h"
#include "snapshot/parts.h"
#include "timers/timers.h"
#include "timing/source.h"
#include "usage/estimate/placing.h"
#include "usage/estimate/slowdown.h"
#include "usage/spans.h"

static void take_counts(const struct snapshot *snapshot) {
    struct profile *profile = snapshot->profile;
    for (size_t i = 0; i < UNTIMED_REASON_COUNT; i++) {
        profile->untimed[i] = LOAD(process_counts.untimed[i]);
    }
    for (size_t i = 0; i < NOTE_COUNT; i++) {
        profile->notes[i] = LOAD(process_counts.notes[i]);
    }
    profile->backend = source_backend();
    profile->budget_ppm =
        profile->backend == BACKEND_EVENTS && (settings.trace == 0 || !settings.dir[0])
            ? settings.budget_ppm
            : 0;
    profile->resets = LOAD(control.resets);
    profile->paused_ns = excess(excess(snapshot->now_ns, control_clock_ns(snapshot->now_ns)),
                                LOAD(control.origin_paused_ns));
    uint64_t slower_ns = snapshot->collected ? LOAD(slowdown_ns) : 0;
    profile->slowdown_ppm =
        scaled(1000000, slower_ns, greater(excess(profile->wall_ns, slower_ns), 1));
    profile->unassigned_gpu_ns = snapshot->collected ? LOAD(unassigned_gpu_ns) : 0;
    profile->timed_by_cupti = snapshot->collected ? LOAD(collected_by_cupti) : 0;
    profile->overhead_cpu_ns = threads_overhead_ns();
    profile->overhead_gpu_ns = snapshot->collected ? LOAD(collected_event_ns) : 0;
}

static void count_unfinished(struct profile *profile) {
    uint64_t accounted = profile->launches.timed;
    for (size_t i = 0; i < UNTIMED_REASON_COUNT; i++) {
        accounted += profile->untimed[i];
    }
    profile->untimed[UNTIMED_UNFINISHED] += excess(profile->launches.calls, accounted);
}

bool snapshot_take(struct profile *profile, struct arena *memory, uint64_t now_ns) {
    struct snapshot snapshot = {
        .profile = profile, .memory = memory, .now_ns = now_ns, .epoch = LOAD(control.epoch)};
    snapshot.collected = LOAD(collected_epoch) == snapshot.epoch;
    snapshot.tells_outside_steps = steps_have_clear_edges();
    /* Before the kernels: a launch is counted before it is given up on. */
    take_counts(&snapshot);
    snapshot.region_ids = LOAD(regions.ids_used);
    snapshot.kernel_ids = LOAD(kernels.ids_used);
    snapshot.regions = snapshot_allocate(&snapshot, snapshot.region_ids, sizeof(void *));
    if (snapshot.failed) {
        return false;
    }
    snapshot_regions(&snapshot);
    snapshot_launches(&snapshot);
    count_unfinished(profile);
    /* An event's cost shows only when one waits behind another. */
    profile->overhead_gpu_unknown = profile->backend == BACKEND_EVENTS &&
                                    profile->launches.timed > 0 && profile->overhead_gpu_ns == 0;
    snapshot_waits(&snapshot);
    snapshot_devices(&snapshot);
    snapshot_hang(&snapshot);
    if (snapshot.failed || !steps_snapshot(profile, memory, now_ns) ||
        !timers_snapshot(profile, memory, now_ns)) {
        return false;
    }
    FOR_EACH_LISTED(snapshot_parts, snapshot_part, part) {
        (*part)(&snapshot);
    }
    snapshot_findings(&snapshot);
    if (!snapshot.failed) {
        profile_sort(profile);
    }
    return !snapshot.failed;
}

void snapshot_release(struct arena *memory) {
    arena_release(memory);
    snapshot_release_buckets();
}

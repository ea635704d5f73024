/* A snapshot's busy and idle time. */
#include "base/sort.h"
#include "device/context.h"
#include "snapshot/parts.h"
#include "timing/events/dispatch.h"
#include "usage/busy.h"

/* Busy time stands while at most one call in this many was lost. */
#define CALLS_PER_LOSS 1000
#define GAPS_LISTED 50

/* The gaps between timed launches say nothing if work ran in them that was neither timed nor
 * estimated. */
static bool saw_all_work(const struct profile *profile) {
    uint64_t lost = LOAD(process_counts.untimed_copies);
    uint64_t calls = profile->launches.calls;
    for (size_t i = 0; i < UNTIMED_REASON_COUNT; i++) {
        bool is_loss = i != UNTIMED_UNFINISHED && i != UNTIMED_EXITING && i != UNTIMED_BUDGET &&
                       i != UNTIMED_BACKLOG;
        lost += is_loss ? profile->untimed[i] : 0;
    }
    for (size_t i = 0; i < LENGTH(copy_rows); i++) {
        calls += profile->copies[i / 2][i % 2].work.calls;
    }
    return lost <= calls / CALLS_PER_LOSS;
}

/* Time in which the collector fell behind the calls is taken to have been like the rest. */
static void add_unseen_time(struct profile_device *device, uint64_t unseen_ns) {
    uint64_t seen_ns = device->busy_ns + device->idle_ns;
    uint64_t *parts[4 + IDLE_CAUSE_COUNT] = {&device->busy_ns, &device->idle_ns,
                                             &device->copy_only_ns, &device->collective_only_ns};
    for (size_t i = 0; seen_ns > 0 && i < LENGTH(parts); i++) {
        uint64_t *part_ns = i < 4 ? parts[i] : &device->idle_causes_ns[i - 4];
        *part_ns += scaled(*part_ns, unseen_ns, seen_ns);
    }
}

static void measure(struct profile_device *device, const struct device_usage *usage) {
    uint64_t explained_ns = 0;
    for (size_t cause = 0; cause < IDLE_CAUSE_COUNT; cause++) {
        explained_ns += device->idle_causes_ns[cause] = LOAD(usage->idle_causes_ns[cause]);
    }
    uint64_t compute_ns = LOAD(usage->compute.busy_ns);
    uint64_t kernels_ns = LOAD(usage->kernels.busy_ns);
    device->measured = true;
    device->busy_ns = LOAD(usage->all.busy_ns);
    device->idle_ns = LOAD(usage->all.idle_ns);
    device->copy_only_ns = excess(device->busy_ns, kernels_ns);
    device->collective_only_ns = excess(kernels_ns, compute_ns);
    /* Gaps go unexplained only while other work is pending. */
    device->idle_causes_ns[IDLE_QUEUED] += excess(device->idle_ns, explained_ns);
    device->estimated = LOAD(usage->estimated);
    add_unseen_time(device, LOAD(usage->unseen_ns));
}

static void charge_regions(struct snapshot *snapshot, uint64_t idle_ns) {
    struct profile *profile = snapshot->profile;
    uint64_t charged_ns = profile->root.idle_ns = LOAD(idle_outside_regions_ns);
    for (uint32_t id = 0; id < snapshot->region_ids; id++) {
        struct profile_region *row = snapshot->regions[id];
        uint64_t own_ns = row ? LOAD(((struct region *)table_at(&regions, id))->idle_ns) : 0;
        charged_ns += own_ns;
        for (; row && row->parent; row = row->parent) {
            row->idle_ns += own_ns;
        }
    }
    profile->unattributed_idle_ns = excess(idle_ns, charged_ns);
}

static bool idles_longer(const void *a, const void *b) {
    return ((const struct profile_gap *)a)->idle_ns > ((const struct profile_gap *)b)->idle_ns;
}

static void list_gaps(struct snapshot *snapshot) {
    uint32_t ids = LOAD(gap_rows.ids_used);
    struct profile_gap *gaps = snapshot_allocate(snapshot, ids, sizeof *gaps);
    struct profile_gap **list = snapshot->profile->gaps =
        snapshot_allocate(snapshot, ids, sizeof(void *));
    size_t count = 0;
    for (uint32_t id = 0; gaps && list && id < ids; id++) {
        const struct gap_row *row = table_at(&gap_rows, id);
        if (row && LOAD(row->count) > 0) {
            gaps[count] =
                (struct profile_gap){snapshot_work_of(snapshot, row->key.first),
                                     snapshot_work_of(snapshot, row->key.second), LOAD(row->count),
                                     LOAD(row->idle_ns), LOAD(row->max_ns)};
            list[count] = &gaps[count];
            count++;
        }
    }
    sort_pointers(list, count, idles_longer);
    snapshot->profile->gap_count = count < GAPS_LISTED ? count : GAPS_LISTED;
}

void snapshot_devices(struct snapshot *snapshot) {
    struct profile *profile = snapshot->profile;
    bool measurable = snapshot->collected && saw_all_work(profile);
    uint64_t idle_ns = 0;
    profile->dispatch_removed = profile->backend == BACKEND_EVENTS;
    profile->devices = snapshot_allocate(snapshot, DEVICE_LIMIT, sizeof *profile->devices);
    for (int index = 0; profile->devices && index < DEVICE_LIMIT; index++) {
        if (LOAD(devices[index].seen)) {
            struct profile_device *device = &profile->devices[profile->device_count++];
            *device = (struct profile_device){.index = index, .name = devices[index].name};
            if (measurable && usage_of(index)) {
                measure(device, usage_of(index));
            } else {
                device->measured = measurable && usage_covers_all_devices();
            }
            idle_ns += device->idle_ns;
            profile->dispatch_removed = profile->dispatch_removed && dispatch_ns(index) > 0;
        }
    }
    if (profile_idle_known(profile)) {
        charge_regions(snapshot, idle_ns);
        list_gaps(snapshot);
    }
}

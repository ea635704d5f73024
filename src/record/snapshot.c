#include "record/snapshot.h"

#include "base/settings.h"
#include "record/backlog.h"
#include "record/collector.h"
#include "record/handles.h"
#include "record/steps.h"
#include "record/timers.h"
#include "record/waits.h"

struct snapshot {
    struct profile *profile;
    struct arena *memory;
    uint64_t now_ns;
    bool failed;
    uint32_t region_ids;
    uint32_t kernel_ids;
    struct profile_region **regions; /* by id */
    struct profile_kernel **kernels; /* by id; the last is for (other kernels) */
    size_t wait_room;
};

static void *allocate(struct snapshot *snapshot, size_t count, size_t bytes) {
    void *memory = arena_alloc(snapshot->memory, count * bytes);
    snapshot->failed = snapshot->failed || !memory;
    return memory;
}

/* NULL for a region that is newer than the snapshot. */
static struct profile_region *row_of(const struct snapshot *snapshot, const struct region *region) {
    if (!region) {
        return &snapshot->profile->root;
    }
    return region->key.id < snapshot->region_ids ? snapshot->regions[region->key.id] : NULL;
}

static struct histogram *wall_of(struct snapshot *snapshot, struct profile_region *row) {
    if (!row->wall) {
        row->wall = allocate(snapshot, 1, sizeof *row->wall);
    }
    return row->wall;
}

static void merge_region_calls(struct snapshot *snapshot, struct profile_region *row,
                               const struct region *region) {
    for (size_t i = 0; i < thread_state_count(); i++) {
        const struct thread_state *state = thread_state_at(i);
        const struct histogram *wall = state ? region_wall_of(state, region->key.id) : NULL;
        if (wall && wall_of(snapshot, row)) {
            histogram_merge(row->wall, wall, snapshot->memory);
        }
    }
    uint64_t spilled_calls = LOAD(region->spilled_calls);
    if (spilled_calls > 0 && wall_of(snapshot, row)) {
        struct histogram spilled = {.count = spilled_calls,
                                    .unplaced = spilled_calls,
                                    .sum_ns = LOAD(region->spilled_ns),
                                    .min_ns = ~LOAD(region->spilled_min_inverted_ns),
                                    .max_ns = LOAD(region->spilled_max_ns)};
        histogram_merge(row->wall, &spilled, snapshot->memory);
    }
}

static void add_share(struct snapshot *snapshot, struct profile_region *row,
                      const struct profile_kernel *kernel, const struct tally *tally) {
    struct launches launches = tally_read(tally);
    struct profile_share *share = launches.calls > 0 ? allocate(snapshot, 1, sizeof *share) : NULL;
    if (!share) {
        return;
    }
    *share = (struct profile_share){kernel, launches, row->shares};
    row->shares = share;
    snapshot->profile->notes[NOTE_FOLDED_SHARES] += kernel ? 0 : launches.calls;
    for (; row->parent; row = row->parent) {
        launches_add(&row->launches, &launches);
    }
}

static void take_regions(struct snapshot *snapshot) {
    for (uint32_t id = 0; id < snapshot->region_ids; id++) {
        const struct region *region = table_at(&regions, id);
        struct profile_region *parent = region ? row_of(snapshot, region->key.first) : NULL;
        struct profile_region *row = parent ? allocate(snapshot, 1, sizeof *row) : NULL;
        if (row) {
            *row = (struct profile_region){.name = region->key.text,
                                           .parent = parent,
                                           .syncs = LOAD(region->syncs),
                                           .sync_ns = LOAD(region->sync_ns)};
            merge_region_calls(snapshot, row, region);
            parent->children_ns += excess(profile_region_wall_ns(row), LOAD(region->borrowed_ns));
            add_share(snapshot, row, NULL, &region->folded_shares);
            snapshot->regions[id] = row;
            snapshot->profile->region_count++;
        }
    }
    for (uint32_t id = snapshot->region_ids; id-- > 0;) {
        struct profile_region *row = snapshot->regions[id];
        if (row) {
            row->next_sibling = row->parent->first_child;
            row->parent->first_child = row;
        }
    }
}

static void take_kernels(struct snapshot *snapshot) {
    struct profile *profile = snapshot->profile;
    for (uint32_t id = 0; id <= snapshot->kernel_ids; id++) {
        const struct kernel *kernel =
            id < snapshot->kernel_ids ? table_at(&kernels, id) : &other_kernels;
        struct launches launches = kernel ? tally_read(&kernel->tally) : (struct launches){0};
        struct profile_kernel *row = launches.calls > 0 ? allocate(snapshot, 1, sizeof *row) : NULL;
        if (row) {
            const char *name = LOAD(kernel->name);
            *row = (struct profile_kernel){.symbol = kernel->key.text,
                                           .name = name ? name : kernel->key.text,
                                           .launches = launches,
                                           .gpu = &kernel->gpu};
            snapshot->kernels[id] = profile->kernels[profile->kernel_count++] = row;
            launches_add(&profile->launches, &launches);
        }
    }
    profile->notes[NOTE_FOLDED_KERNELS] = LOAD(other_kernels.tally.calls);
}

static void take_shares(struct snapshot *snapshot) {
    for (uint32_t id = LOAD(shares.ids_used); id-- > 0;) {
        const struct share *share = table_at(&shares, id);
        struct profile_region *row = share ? row_of(snapshot, share->key.first) : NULL;
        const struct kernel *kernel = share ? share->key.second : NULL;
        if (row && (kernel == &other_kernels || kernel->key.id < snapshot->kernel_ids)) {
            const struct profile_kernel *listed =
                snapshot->kernels[kernel == &other_kernels ? snapshot->kernel_ids : kernel->key.id];
            if (listed) {
                add_share(snapshot, row, listed, &share->tally);
            }
        }
    }
}

static void add_wait(struct snapshot *snapshot, struct profile_wait wait) {
    struct profile *profile = snapshot->profile;
    if (!wait.region || wait.calls == 0 || profile->wait_count == snapshot->wait_room) {
        return;
    }
    struct profile_wait *row = allocate(snapshot, 1, sizeof *row);
    if (row) {
        *row = wait;
        row->after.copy = COPY_KIND_COUNT;
        profile->waits[profile->wait_count++] = row;
        profile->syncs += wait.calls;
        profile->sync_ns += wait.wait_ns;
    }
}

static void take_wait(struct snapshot *snapshot, const struct wait_row *row, ptrdiff_t kind,
                      bool other_thread) {
    add_wait(snapshot, (struct profile_wait){.region = row_of(snapshot, row->key.first),
                                             .kind = (enum wait_kind)kind,
                                             .other_thread = other_thread,
                                             .calls = LOAD(row->calls),
                                             .wait_ns = LOAD(row->wait_ns),
                                             .max_ns = LOAD(row->max_ns)});
}

static void take_waits(struct snapshot *snapshot) {
    for (uint32_t id = 0; id < LOAD(region_waits.ids_used); id++) {
        const struct wait_row *row = table_at(&region_waits, id);
        if (row) {
            take_wait(snapshot, row, (const struct wait_row *)row->key.second - loose_waits[0],
                      false);
        }
    }
    for (ptrdiff_t kind = 0; kind < WAIT_KIND_COUNT; kind++) {
        take_wait(snapshot, &loose_waits[0][kind], kind, false);
        take_wait(snapshot, &loose_waits[1][kind], kind, true);
    }
}

/* Read after the finished calls, so one that ends meanwhile is missed once, never counted twice. */
static void take_open_calls(struct snapshot *snapshot, const struct thread_state *state) {
    uint64_t since_ns = LOAD(state->waiting_since_ns);
    uint64_t wait_ns = since_ns ? excess(snapshot->now_ns, since_ns - 1) : 0;
    add_wait(snapshot, (struct profile_wait){.region = row_of(snapshot, LOAD(state->current)),
                                             .kind = LOAD(state->waiting_in),
                                             .other_thread = !LOAD(state->current) &&
                                                             state != LOAD(main_thread),
                                             .unfinished = true,
                                             .calls = since_ns != 0,
                                             .wait_ns = wait_ns,
                                             .max_ns = wait_ns});
    for (uint32_t depth = LOAD(state->depth); depth-- > 0;) {
        const struct frame *frame = &state->frames[depth];
        struct profile_region *row = row_of(snapshot, LOAD(frame->region));
        uint64_t wall_ns =
            control_span_ns(LOAD(frame->start_ns), control_clock_ns(snapshot->now_ns));
        if (row && LOAD(frame->serial) != FRAME_CLOSED && wall_of(snapshot, row)) {
            histogram_add(row->wall, wall_ns, snapshot->memory);
            row->parent->children_ns += LOAD(frame->flags) & FRAME_BORROWED ? 0 : wall_ns;
            row->open++;
            row->syncs += since_ns != 0;
            row->sync_ns += wait_ns;
        }
    }
}

static void take_devices(struct profile *profile) {
    for (int index = 0; index < DEVICE_LIMIT; index++) {
        if (LOAD(devices[index].seen)) {
            profile->devices[profile->device_count++] =
                (struct profile_device){.index = index, .name = devices[index].name};
        }
    }
}

bool snapshot_take(struct profile *profile, struct arena *memory, uint64_t now_ns) {
    /* Before the kernels: a launch is counted before it is given up on. */
    uint64_t given_up = 0;
    for (size_t i = 0; i < UNTIMED_REASON_COUNT; i++) {
        given_up += profile->untimed[i] = LOAD(process_counts.untimed[i]);
    }
    for (size_t i = 0; i < NOTE_COUNT; i++) {
        profile->notes[i] = LOAD(process_counts.notes[i]);
    }
    profile->backend = settings.backend;

    struct snapshot snapshot = {.profile = profile,
                                .memory = memory,
                                .now_ns = now_ns,
                                .region_ids = LOAD(regions.ids_used),
                                .kernel_ids = LOAD(kernels.ids_used),
                                .wait_room = WAIT_LIMIT + THREAD_LIMIT + 2 * WAIT_KIND_COUNT};
    snapshot.regions = allocate(&snapshot, snapshot.region_ids, sizeof(void *));
    snapshot.kernels = allocate(&snapshot, snapshot.kernel_ids + 1, sizeof(void *));
    profile->kernels = allocate(&snapshot, snapshot.kernel_ids + 1, sizeof(void *));
    profile->waits = allocate(&snapshot, snapshot.wait_room, sizeof(void *));
    profile->devices = allocate(&snapshot, DEVICE_LIMIT, sizeof *profile->devices);
    if (snapshot.failed) {
        return false;
    }
    take_regions(&snapshot);
    take_kernels(&snapshot);
    take_shares(&snapshot);
    take_waits(&snapshot);
    for (size_t i = 0; i < thread_state_count(); i++) {
        if (thread_state_at(i)) {
            take_open_calls(&snapshot, thread_state_at(i));
        }
    }
    take_devices(profile);
    profile->untimed[UNTIMED_UNFINISHED] +=
        excess(profile->launches.calls, profile->launches.timed + given_up);
    profile_sort(profile);
    return steps_snapshot(profile, memory, now_ns) && timers_snapshot(profile, memory, now_ns) &&
           !snapshot.failed;
}

void recording_reset_after_fork(void) {
    control_reset_after_fork();
    steps_reset_after_fork();
    timers_reset_after_fork();
    threads_reset_after_fork();
    regions_reset_after_fork();
    kernels_reset_after_fork();
    handles_reset_after_fork();
    waits_reset_after_fork();
    backlog_reset_after_fork();
    collector_reset_after_fork();
    contexts_reset_after_fork();
}

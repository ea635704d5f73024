/* A snapshot's steady steps, and for found steps, what lies outside them. */
#include "base/root.h"
#include "snapshot/history.h"

/* The GPU's figures stand while at most one launch in this many has no time. */
#define LAUNCHES_PER_UNTOLD 100
/* A kernel's spans and its total may differ by one part in so many, where either is estimated. */
#define NOTABLE_EXCESS 50
#define LEAST_REGULAR_TIMES 3

/* The loop's totals by kernel and region are of only some of its steps, which stand for all. */
struct scale {
    uint64_t all_steps;
    uint64_t seen_steps;
    uint64_t region_steps; /* those of them whose regions are known too */
};

static struct launches_part outside_of(const struct launches *launches, uint64_t calls,
                                       uint64_t gpu_ns, struct scale scale) {
    uint64_t outside = excess(launches->calls, scaled(calls, scale.all_steps, scale.seen_steps));
    uint64_t known = launches->timed + launches->estimated;
    uint64_t inside_ns = scaled(gpu_ns, scale.all_steps, scale.seen_steps);
    uint64_t outside_ns = gpu_ns > 0 ? excess(launches->gpu_ns, inside_ns)
                                     : scaled(launches->gpu_ns, outside, launches->calls);
    /* A step of start-up counts as a usual one, and only the time beyond that is outside. */
    bool is_notable = outside_ns > launches->gpu_ns / NOTABLE_EXCESS;
    return (struct launches_part){outside, scaled(known, outside, launches->calls),
                                  outside > 0 || is_notable ? outside_ns : 0};
}

static void split_kernels(struct snapshot *snapshot, const struct loop *loop, struct scale scale) {
    struct launches_part *total = &snapshot->profile->launches.outside_steps;
    *total = (struct launches_part){0};
    for (uint32_t id = 0; id < snapshot->kernel_ids + FOLDED_ROW_COUNT; id++) {
        struct profile_kernel *kernel = snapshot->kernels[id];
        uint32_t subject =
            id < snapshot->kernel_ids ? id : SUBJECT_FIRST_FOLDED + id - snapshot->kernel_ids;
        const struct part *part = parts_find(&loop->parts, (uint16_t)subject);
        if (kernel && (part || !loop->parts.overflowed)) {
            struct launches_part outside = kernel->launches.outside_steps = outside_of(
                &kernel->launches, part ? part->calls : 0, part ? part->gpu_ns : 0, scale);
            total->calls += outside.calls;
            total->known += outside.known;
            total->gpu_ns += outside.gpu_ns;
        }
    }
}

/* Each region's totals in the steps, with its children's, by its id. */
static struct part *sum_regions(struct snapshot *snapshot, const struct loop *loop) {
    struct part *sums = snapshot_allocate(snapshot, snapshot->region_ids, sizeof *sums);
    for (uint32_t id = snapshot->region_ids; sums && id-- > 0;) {
        const struct region *region = table_at(&regions, id);
        const struct region *parent = region ? region->key.first : NULL;
        const struct part *own =
            region ? parts_find(&loop->parts, subject_of_region(region)) : NULL;
        if (own) {
            sums[id].begun = own->begun;
            sums[id].calls += own->calls;
            sums[id].gpu_ns += own->gpu_ns;
            sums[id].wait_ns += own->wait_ns;
            sums[id].wall_ns += own->wall_ns;
        }
        if (parent) {
            sums[parent->key.id].calls += sums[id].calls;
            sums[parent->key.id].gpu_ns += sums[id].gpu_ns;
            sums[parent->key.id].wait_ns += sums[id].wait_ns;
            sums[parent->key.id].wall_ns += sums[id].wall_ns;
        }
    }
    return sums;
}

/* Only the main thread's calls of regions are known by step. Another thread's are split as their
 * launches are, and without any, count as part of the steps if most steps could have one. */
static void split_region(struct profile_region *row, const struct part *inside,
                         struct scale scale) {
    uint64_t calls = profile_region_calls(row);
    uint64_t wall_ns = profile_region_wall_ns(row);
    const struct launches *launches = &row->launches;
    struct region_part *outside = &row->outside_steps;
    row->launches.outside_steps = outside_of(launches, inside->calls, inside->gpu_ns, scale);
    if (inside->begun > 0) {
        outside->calls = excess(calls, scaled(inside->begun, scale.all_steps, scale.region_steps));
    } else if (launches->calls > 0) {
        outside->calls = scaled(calls, launches->outside_steps.calls, launches->calls);
    } else {
        outside->calls = 2 * calls > scale.all_steps ? 0 : calls;
    }
    outside->wall_ns =
        inside->wall_ns > 0 && scale.region_steps > 0
            ? excess(wall_ns, scaled(inside->wall_ns, scale.all_steps, scale.region_steps))
            : scaled(wall_ns, outside->calls, calls);
    outside->sync_ns =
        excess(row->sync_ns, scaled(inside->wait_ns, scale.all_steps, scale.seen_steps));
}

/* A kernel's launches in a region are split as all of that kernel's are. */
static void split_shares(struct profile_region *row) {
    for (struct profile_share *share = row->shares; share; share = share->next) {
        const struct launches *all = share->kernel ? &share->kernel->launches : &row->launches;
        struct launches *own = &share->launches;
        own->outside_steps = (struct launches_part){
            scaled(own->calls, all->outside_steps.calls, all->calls),
            scaled(own->timed + own->estimated, all->outside_steps.calls, all->calls),
            scaled(own->gpu_ns, all->outside_steps.gpu_ns, all->gpu_ns)};
    }
}

static void split_totals(struct snapshot *snapshot, const struct loop *loop) {
    struct scale scale = {snapshot->profile->steps.count, loop->seen_count,
                          loop->seen_count - loop->regions_lost_count};
    const struct part *sums = sum_regions(snapshot, loop);
    split_kernels(snapshot, loop, scale);
    for (uint32_t id = 0; sums && !loop->parts.overflowed && id < snapshot->region_ids; id++) {
        if (snapshot->regions[id]) {
            split_region(snapshot->regions[id], &sums[id], scale);
            split_shares(snapshot->regions[id]);
        }
    }
}

/* At least 1, since 0 means unknown. */
static uint64_t deviation_of(const struct loop *loop, uint32_t subject) {
    const struct part *part = parts_find(&loop->parts, (uint16_t)subject);
    if (!part || loop->seen_count < 2) {
        return 0;
    }
    double count = (double)loop->seen_count;
    double sum_ns = (double)part->gpu_ns;
    double variance = (part->gpu_squares - sum_ns * sum_ns / count) / (count - 1);
    return variance > 1 ? square_root((unsigned __int128)variance) : 1;
}

static void take_deviations(struct snapshot *snapshot, const struct loop *loop) {
    for (uint32_t id = 0; id < snapshot->kernel_ids; id++) {
        if (snapshot->kernels[id]) {
            snapshot->kernels[id]->step_deviation_ns = deviation_of(loop, id);
        }
    }
    for (uint32_t id = 0; id < snapshot->region_ids; id++) {
        if (snapshot->regions[id]) {
            snapshot->regions[id]->step_deviation_ns =
                deviation_of(loop, SUBJECT_FIRST_REGION + id);
        }
    }
}

static uint64_t unless_negative(uint64_t ns) {
    return ns <= INT64_MAX ? ns : 0;
}

static void take_devices(struct profile *profile, const struct record *record) {
    for (size_t place = 0; place < LOAD(step_devices.count); place++) {
        for (size_t i = 0; i < profile->device_count; i++) {
            struct step_device *in_steps = &profile->devices[i].in_steps;
            if (profile->devices[i].index == step_devices.indexes[place]) {
                *in_steps = record->devices[place];
                in_steps->copy_only_ns = unless_negative(in_steps->copy_only_ns);
                in_steps->collective_only_ns = unless_negative(in_steps->collective_only_ns);
            }
        }
    }
}

static void take_steady(struct snapshot *snapshot, const struct loop *loop,
                        const struct record *record) {
    struct profile *profile = snapshot->profile;
    struct profile_steps *steps = &profile->steps;
    uint64_t paused_before_ns = LOAD(control.origin_paused_ns);
    uint64_t origin_ns =
        excess(control_clock_ns(snapshot->now_ns), profile->wall_ns) + paused_before_ns;
    steps->steady_count = record->steady_count;
    steps->steady = record->sum.named;
    steps->deviation = record_deviation(record);
    steps->startup_ns =
        excess(excess(record->start_ns, origin_ns), excess(record->paused_ns, paused_before_ns));
    steps->other_ns = record->other_ns + loop->tail_ns;
    steps->other_every = cadence_every(&record->after_others, LEAST_REGULAR_TIMES);
    steps->lost_count = loop->lost_count;
    steps->inner_repeats = loop->inner_repeats;
    steps->gpu_known =
        steps->steady.busy_ns > 0 && record->untold <= steps->steady.launches / LAUNCHES_PER_UNTOLD;
    if (steps->gpu_known) {
        take_devices(profile, record);
    }
    snapshot_history(snapshot, loop, record, origin_ns);
}

/* The loop guessed them from their time. But launches are counted even when their calls are lost,
 * so a kernel that runs in each step tells better. Validation may run some, so the least counts. */
static void count_lost_steps(struct snapshot *snapshot, const struct loop *loop) {
    uint64_t least = UINT64_MAX;
    for (uint32_t i = 0; loop->lost_count > 0 && i < loop->parts.count; i++) {
        const struct part *part = &loop->parts.list[i];
        const struct profile_kernel *kernel =
            part->subject < snapshot->kernel_ids ? snapshot->kernels[part->subject] : NULL;
        if (kernel && part->steps.count == loop->seen_count) {
            least = lesser(least, scaled(kernel->launches.calls, part->steps.count, part->calls));
        }
    }
    if (least < UINT64_MAX) {
        struct profile_steps *steps = &snapshot->profile->steps;
        uint64_t followed = loop->count - loop->lost_count;
        steps->lost_count = excess(least, followed + (loop->last_number - loop->count));
        steps->count = followed + steps->lost_count;
    }
}

static void take_loop(struct snapshot *snapshot, const struct loop *loop) {
    struct profile_steps *steps = &snapshot->profile->steps;
    struct record *record = snapshot_allocate(snapshot, 1, sizeof *record);
    struct histogram *lengths = snapshot_allocate(snapshot, 1, sizeof *lengths);
    if (snapshot->failed) {
        return;
    }
    *record = loop->record;
    histogram_merge(lengths, &loop->lengths, snapshot->memory);
    record_finish(record, lengths, snapshot->memory);
    if (record->steady_count == 0) {
        return;
    }
    take_steady(snapshot, loop, record);
    if (!loop->parts.overflowed) {
        take_deviations(snapshot, loop);
    }
    if (!loop->is_marked) {
        steps->source = STEPS_FOUND;
        steps->count = loop->count;
        count_lost_steps(snapshot, loop);
        steps->wall = lengths;
        steps->warming_up = loop->last_number < steps->warmup;
    }
    /* Marks split the totals exactly, but know of no start-up among their steps. */
    if (!loop->is_marked || loop->startup_count > 0) {
        split_totals(snapshot, loop);
    }
}

static void snapshot_steps(struct snapshot *snapshot) {
    if (snapshot->collected && loops_enter()) {
        const struct loop *loop = loops_main();
        if (loop && loop->is_marked == (snapshot->profile->steps.count > 0)) {
            take_loop(snapshot, loop);
        }
        loops_leave();
    }
}
SNAPSHOT_PART(snapshot_steps);

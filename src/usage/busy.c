#include "usage/busy.h"

#include "base/clock.h"
#include "base/hooks.h"
#include "device/context.h"
#include "usage/observers.h"

/* Work that starts this long after its launch was queued behind something. */
#define QUEUED_NS (100 * US_NS)

/* Room for 16 devices. */
static struct arena memory = {.quota_bytes = 2 * MIB};
static _Atomic(struct device_usage *) usages[DEVICE_LIMIT];
static _Atomic bool short_of_memory;

bool usage_covers_all_devices(void) {
    return LOAD(memory.used_bytes) > 0 && !LOAD(short_of_memory);
}

const struct device_usage *usage_of(int device) {
    return LOAD(usages[device]);
}

static void push(struct device_usage *usage, const struct gpu_work *work) {
    usage->latest_end_ns = greater(usage->latest_end_ns, work->end_ns);
    size_t at = usage->count++;
    for (; at > 0 && usage->heap[(at - 1) / 2].start_ns > work->start_ns; at = (at - 1) / 2) {
        usage->heap[at] = usage->heap[(at - 1) / 2];
    }
    usage->heap[at] = *work;
}

static struct gpu_work pop(struct device_usage *usage) {
    struct gpu_work *heap = usage->heap;
    struct gpu_work first = heap[0];
    const struct gpu_work *last = &heap[--usage->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < usage->count; at = child) {
        child += child + 1 < usage->count && heap[child + 1].start_ns < heap[child].start_ns;
        if (heap[child].start_ns >= last->start_ns) {
            break;
        }
        heap[at] = heap[child];
    }
    heap[at] = *last;
    return first;
}

/* Counts the idle time up to the pause, and returns the rule for that since its end. A time later
 * than the launch belongs to a newer pause. */
static enum gap_rule cross_pause(struct device_usage *usage, const struct gpu_work *work,
                                 enum gap_rule rule) {
    uint64_t began_ns = LOAD(control.pauses[(usage->pause_count + 1) % PAUSES_KEPT].began_ns);
    uint64_t ended_ns = LOAD(control.pauses[work->pause_count % PAUSES_KEPT].ended_ns);
    if (began_ns > usage->all.frontier_ns && began_ns <= work->called_ns) {
        struct gpu_work pause = {.start_ns = began_ns,
                                 .kernel = work->kernel,
                                 .thread = work->thread,
                                 .called_ns = began_ns,
                                 .returned_ns = began_ns,
                                 .lead_in = work->lead_in,
                                 .slack_ns = work->slack_ns};
        uint64_t gap_ns = union_add(&usage->all, began_ns, began_ns, rule);
        if (gap_ns > 0) {
            idle_explain(usage->device, &usage->last, &pause, gap_ns, usage->idle_causes_ns);
        }
    }
    if (ended_ns > work->called_ns || work->start_ns > work->returned_ns + QUEUED_NS) {
        return GAP_IGNORED;
    }
    if (ended_ns > usage->all.frontier_ns) {
        union_add(&usage->all, ended_ns, ended_ns, GAP_IGNORED);
    }
    return rule;
}

static void sweep(struct device_usage *usage, struct gpu_work work, enum gap_rule rule) {
    if ((int16_t)(work.pause_count - usage->pause_count) > 0 || !usage->all.begun) {
        rule = usage->all.begun ? cross_pause(usage, &work, rule) : GAP_IGNORED;
        usage->pause_count = work.pause_count;
    }
    if (work.after_loss && rule != GAP_IGNORED) {
        counter_add_own(&usage->unseen_ns, excess(work.start_ns, usage->all.frontier_ns));
    }
    if (work.estimated && !work.before_reset) {
        STORE(usage->estimated, true);
    }
    rule = work.realigned || work.after_loss ? GAP_IGNORED : rule;
    bool ends_last = !usage->all.begun || work.end_ns >= usage->all.frontier_ns;
    uint64_t busy_ns = LOAD(usage->all.busy_ns);
    uint64_t gap_ns = union_add(&usage->all, work.start_ns, work.end_ns, rule);
    if (gap_ns > 0) {
        idle_explain(usage->device, &usage->last, &work, gap_ns, usage->idle_causes_ns);
    }
    observers_see_work(usage->device, &work, LOAD(usage->all.busy_ns) - busy_ns);
    if (ends_last) {
        usage->last = work;
    }
    if (!kernel_is_copy(work.kernel)) {
        union_add(&usage->kernels, work.start_ns, work.end_ns, rule);
        if (!LOAD(work.kernel->is_collective)) {
            union_add(&usage->compute, work.start_ns, work.end_ns, rule);
        }
    }
}

/* Work from before a reset doesn't begin the device's time, but keeps it busy once begun. */
static void sweep_one(struct device_usage *usage, enum gap_rule rule) {
    struct gpu_work work = pop(usage);
    bool is_first = !usage->all.begun;
    if (is_first && work.before_reset) {
        usage->carried = work.end_ns > usage->carried.end_ns ? work : usage->carried;
        return;
    }
    sweep(usage, work, rule);
    if (is_first && usage->carried.end_ns > work.end_ns) {
        usage->carried.start_ns = work.start_ns;
        sweep(usage, usage->carried, rule);
    }
}

void usage_advance(int device, uint64_t complete_until_ns) {
    struct device_usage *usage = LOAD(usages[device]);
    if (!usage) {
        return;
    }
    while (usage->count > 0 && usage->heap[0].start_ns <= complete_until_ns) {
        sweep_one(usage, GAP_COUNTS);
    }
    union_complete_until(&usage->all, complete_until_ns);
    union_complete_until(&usage->kernels, complete_until_ns);
    union_complete_until(&usage->compute, complete_until_ns);
}

void usage_add(int device, const struct gpu_work *work, uint64_t complete_until_ns) {
    struct device_usage *usage = LOAD(usages[device]);
    if (!usage) {
        if (!(usage = arena_alloc(&memory, sizeof *usage))) {
            STORE(short_of_memory, true);
            return;
        }
        usage->device = device;
        STORE(usages[device], usage);
    }
    /* Work on another stream has been pending for as long as the heap took to fill, and may have
     * been running. */
    if (usage->count == USAGE_HEAP_LIMIT) {
        sweep_one(usage, usage->heap[0].start_ns <= complete_until_ns ? GAP_COUNTS : GAP_IN_DOUBT);
    }
    push(usage, work);
    usage_advance(device, complete_until_ns);
}

void usage_clear(void) {
    for (size_t device = 0; device < DEVICE_LIMIT; device++) {
        struct device_usage *usage = LOAD(usages[device]);
        if (usage) {
            union_clear(&usage->all);
            union_clear(&usage->kernels);
            union_clear(&usage->compute);
            for (size_t cause = 0; cause < IDLE_CAUSE_COUNT; cause++) {
                STORE(usage->idle_causes_ns[cause], 0);
            }
            STORE(usage->unseen_ns, 0);
            STORE(usage->estimated, false);
            usage->count = 0;
        }
    }
    idle_clear();
}

static void reset_after_fork(void) {
    memset(usages, 0, sizeof usages);
    STORE(short_of_memory, false);
    arena_release(&memory);
}
AFTER_FORK(reset_after_fork);

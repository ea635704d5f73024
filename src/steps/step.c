#include "steps/step.h"

#include "base/hooks.h"
#include "steps/loops.h"
#include "steps/region_times.h"

struct step_devices step_devices;

/* The calls between two cuts. */
struct stretch {
    struct step_with_devices sums;
    struct parts parts;
    uint64_t folded_launches;
    uint64_t aside_ns; /* another loop's time inside it */
    bool calls_lost;
};

static struct cutter {
    struct stretch open;
    struct instant start;
    uint64_t cpu_start_ns; /* earlier than that while the CPU runs ahead of the GPU */
    struct instant latest_call;
    uint64_t work_end_ns; /* of the work since the last wait */
    int64_t slowed_ns;    /* of the CPU, and not yet given to a stretch */

    bool is_aside;
    struct instant aside_since;

    uint64_t run_start_ns; /* since when there has been nothing but steps */
    struct loop *held_for; /* the loop of the step that has just ended, or NULL */
    struct step_with_devices held;
} * cutter;

bool step_open(void) {
    if (!cutter) {
        cutter = arena_alloc(&steps_memory, sizeof *cutter);
    }
    return cutter;
}

static void add_idle(struct step_with_devices *sums, uint8_t device, const struct step_device *gap,
                     uint64_t ns) {
    for (size_t cause = 0; cause < IDLE_CAUSE_COUNT; cause++) {
        uint64_t cause_ns = scaled(gap->idle_causes_ns[cause], ns, gap->idle_ns);
        sums->devices[device].idle_causes_ns[cause] += cause_ns;
        sums->devices[device].idle_ns += cause_ns;
    }
}

/* A gap is told with the work that ends it, but may have begun before this stretch did. That part
 * goes to the step before, as far as it lay in steps. */
static void add_split_gap(const struct entry *entry) {
    struct step_device busy = {.busy_ns = entry->gpu.busy_ns,
                               .copy_only_ns = entry->gpu.copy_only_ns,
                               .collective_only_ns = entry->gpu.collective_only_ns};
    uint64_t early_ns = lesser(cutter->start.ns - entry->gap_start_ns, entry->gpu.idle_ns);
    step_device_add(&cutter->open.sums.devices[entry->device], &busy);
    add_idle(&cutter->open.sums, entry->device, &entry->gpu, entry->gpu.idle_ns - early_ns);
    if (cutter->held_for) {
        add_idle(&cutter->held, entry->device, &entry->gpu,
                 excess(early_ns, excess(cutter->run_start_ns, entry->gap_start_ns)));
    }
}

static void add_entry(const struct entry *entry) {
    struct stretch *open = &cutter->open;
    struct step_figures *figures = &open->sums.step.figures.named;
    figures->kernel_ns += entry->kernel_ns;
    figures->collective_ns += entry->collective_ns;
    figures->copy_ns += entry->copy_ns;
    figures->wait_ns += entry->wait_ns;
    figures->launch_ns += entry->launch_ns;
    figures->launches += entry->launches;
    open->sums.step.untold += entry->untold;
    open->folded_launches += entry->launches - entry_is_launch(entry);
    open->calls_lost |= (entry->flags & ENTRY_AFTER_LOSS) != 0;
    if (entry->gap_start_ns && entry->gap_start_ns < cutter->start.ns) {
        add_split_gap(entry);
    } else {
        step_device_add(&open->sums.devices[entry->device], &entry->gpu);
    }
    entry_tally(entry, &open->parts);
}

void step_take(size_t count) {
    for (const struct entry *entry = pending.entries; entry < pending.entries + count; entry++) {
        cutter->slowed_ns += entry->slowed_ns;
        if (LIKELY(!cutter->is_aside)) {
            add_entry(entry);
        }
        cutter->work_end_ns =
            entry->flags & ENTRY_WAITS ? 0 : greater(cutter->work_end_ns, entry->work_end_ns);
        cutter->latest_call = (struct instant){entry->returned_ns, entry->paused_ns};
    }
    pending_drop(count);
}

struct instant step_latest_call(void) {
    return cutter->latest_call;
}

static struct instant once_work_has_run(struct instant end) {
    end.ns = greater(greater(end.ns, cutter->work_end_ns), cutter->start.ns);
    return end;
}

/* Which step a folded call was in is not known, so each gets its share of every kernel's. */
static void claim_folded(struct parts *into) {
    uint64_t launches = lesser(cutter->open.folded_launches, pending.folded_launches);
    if (launches > 0) {
        parts_move(into, &pending.folded, launches, pending.folded_launches);
    }
    pending.folded_launches -= launches;
}

static void begin_stretch(struct instant start, uint64_t cpu_start_ns) {
    struct stretch *open = &cutter->open;
    open->sums.step = (struct step){0};
    memset(open->sums.devices, 0, LOAD(step_devices.count) * sizeof *open->sums.devices);
    parts_clear(&open->parts);
    open->folded_launches = open->aside_ns = 0;
    open->calls_lost = cutter->is_aside = false;
    cutter->start = start;
    cutter->cpu_start_ns = cpu_start_ns;
}

static void choose_main_parts(struct step *step, const struct parts *parts) {
    for (const struct part *part = parts->list; part < parts->list + parts->count; part++) {
        if (subject_is_region(part->subject)) {
            main_parts_add(&step->regions, part->subject, part->wall_ns);
        } else {
            main_parts_add(&step->kernels, part->subject, part->gpu_ns);
        }
    }
}

void step_hand_over(void) {
    if (!cutter->held_for) {
        return;
    }
    struct step_figures *figures = &cutter->held.step.figures.named;
    for (size_t i = 0; i < LOAD(step_devices.count); i++) {
        const struct step_device *device = &cutter->held.devices[i];
        figures->busy_ns += device->busy_ns;
        figures->idle_ns += device->idle_ns;
        for (size_t cause = 0; cause < IDLE_CAUSE_COUNT; cause++) {
            figures->idle_causes_ns[cause] += device->idle_causes_ns[cause];
        }
    }
    loop_add_step(cutter->held_for, &cutter->held);
    cutter->held_for = NULL;
}

static void hold(struct loop *loop) {
    cutter->held.step = cutter->open.sums.step;
    memcpy(cutter->held.devices, cutter->open.sums.devices,
           LOAD(step_devices.count) * sizeof *cutter->held.devices);
    cutter->held_for = loop;
}

/* A stretch that ends on the GPU's time was slowed only by our events there, however far the CPU
 * fell behind meanwhile. Time that was won back makes no step longer: it offsets later losses. */
static uint64_t take_slowdown(bool ends_on_gpu) {
    uint64_t ns = ends_on_gpu || cutter->slowed_ns < 0 ? 0 : (uint64_t)cutter->slowed_ns;
    for (size_t i = 0; ends_on_gpu && i < LOAD(step_devices.count); i++) {
        ns = greater(ns, cutter->open.sums.devices[i].idle_causes_ns[IDLE_PROFILER]);
    }
    cutter->slowed_ns -= (int64_t)ns;
    return ns;
}

void step_end(struct loop *loop, struct instant end, uint64_t number, bool calls_lost) {
    step_return(end);
    struct stretch *open = &cutter->open;
    struct step *step = &open->sums.step;
    uint64_t cpu_end_ns = end.ns;
    /* The CPU ran ahead, and the run ended before this step's work did. */
    bool is_unfinished =
        cutter->start.ns > cutter->cpu_start_ns && 2 * step->untold > step->figures.named.launches;
    end = once_work_has_run(end);
    step_hand_over();
    step->slowed_ns = take_slowdown(end.ns > cpu_end_ns);
    step->start_ns = cutter->start.ns;
    step->paused_ns = cutter->start.paused_ns;
    step->figures.named.wall_ns = excess(recorded_ns(cutter->start, end), open->aside_ns);
    step->other_ns =
        open->aside_ns + (loop->last_end.ns ? recorded_ns(loop->last_end, cutter->start) : 0);
    loop->last_end = end;
    claim_folded(&open->parts);
    if (calls_lost || open->calls_lost) {
        loop_skip_lost(loop, step->figures.named.wall_ns, number);
        cutter->run_start_ns = end.ns;
    } else if (is_unfinished) {
        loop_count_only(loop);
    } else {
        bool regions_lost = !region_times_add(&open->parts, cutter->cpu_start_ns, cpu_end_ns);
        choose_main_parts(step, &open->parts);
        if (loop_count_step(loop, step, &open->parts, number, regions_lost)) {
            hold(loop);
        }
    }
    begin_stretch(end, cpu_end_ns);
}

void step_skip(struct instant end) {
    step_hand_over();
    claim_folded(NULL);
    take_slowdown(once_work_has_run(end).ns > end.ns);
    begin_stretch(once_work_has_run(end), end.ns);
    cutter->run_start_ns = cutter->start.ns;
}

void step_leave(struct instant at) {
    if (!cutter->is_aside) {
        region_times_add(&cutter->open.parts, cutter->cpu_start_ns, at.ns);
        cutter->is_aside = true;
        cutter->aside_since = once_work_has_run(at);
    }
}

void step_return(struct instant at) {
    if (cutter->is_aside) {
        cutter->is_aside = false;
        cutter->cpu_start_ns = at.ns;
        cutter->open.aside_ns += recorded_ns(cutter->aside_since, once_work_has_run(at));
    }
}

void step_flush(bool tail_is_a_loop) {
    step_hand_over();
    loops_note_end(tail_is_a_loop ? once_work_has_run(cutter->latest_call) : cutter->start);
}

void step_clear(struct instant start) {
    if (cutter) {
        cutter->held_for = NULL;
        cutter->work_end_ns = 0;
        cutter->slowed_ns = 0;
        cutter->latest_call = start;
        cutter->run_start_ns = start.ns;
        begin_stretch(start, start.ns);
    }
}

static void reset_after_fork(void) {
    cutter = NULL;
    STORE(step_devices.count, 0);
}
AFTER_FORK(reset_after_fork);

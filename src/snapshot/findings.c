/* A snapshot's findings, and the stacks under which the GPU was idle. */
#include "base/clock.h"
#include "snapshot/frames.h"
#include "stacks/ledger.h"
#include "steps/steady.h"

#define PPM 1000000
#define LEAST_GAIN_PPM 30000
#define LEAST_GAIN_NS MS_NS
#define LEAST_STEPS 4
/* A stack with less than this part of the idle time is counted with its caller. */
#define STACK_PARTS 200

struct judging {
    struct snapshot *snapshot;
    uint64_t since_ns;
    uint8_t device;
};

static bool choose_device(struct judging *judging) {
    struct amounts best = {{0}};
    for (uint32_t id = 0; id < LOAD(suspects.ids_used); id++) {
        const struct suspect *suspect = table_at(&suspects, id);
        if (suspect && sort_of(&suspect->key).kind == SUSPECT_DEVICE) {
            struct amounts amounts = suspect_since(suspect, judging->since_ns);
            if (amounts.of[AMOUNT_BUSY] > best.of[AMOUNT_BUSY]) {
                best = amounts;
                judging->device = sort_of(&suspect->key).device;
            }
        }
    }
    judging->snapshot->profile->judged =
        (struct profile_judged){.span_ns = best.of[AMOUNT_BUSY] + best.of[AMOUNT_IDLE],
                                .idle_ns = best.of[AMOUNT_IDLE],
                                .cpu_ns = best.of[AMOUNT_CPU],
                                .short_gaps_ns = best.of[AMOUNT_SHORT]};
    return best.of[AMOUNT_BUSY] > 0;
}

static const struct suspect *suspect_at(const struct judging *judging, uint32_t id) {
    const struct suspect *suspect = table_at(&suspects, id);
    return suspect && LOAD(suspect->stack) && sort_of(&suspect->key).device == judging->device
               ? suspect
               : NULL;
}

static void sum_activities(const struct judging *judging) {
    struct profile_judged *judged = &judging->snapshot->profile->judged;
    for (uint32_t id = 0; id < LOAD(suspects.ids_used); id++) {
        const struct suspect *suspect = suspect_at(judging, id);
        if (suspect && sort_of(&suspect->key).kind <= FINDING_BEFORE) {
            struct amounts amounts = suspect_since(suspect, judging->since_ns);
            bool no_work = suspect_waits_for_work(suspect, amounts);
            judged->no_work_ns += no_work ? amounts.of[AMOUNT_IDLE] : 0;
            judged->activities_ns[no_work ? ACTIVITY_REQUEST : sort_of(&suspect->key).activity] +=
                amounts.of[AMOUNT_IDLE];
        }
    }
}

static struct profile_finding describe(const struct suspect *suspect, struct amounts amounts) {
    struct reading reading = stack_read(LOAD(suspect->stack));
    struct suspect_sort sort = sort_of(&suspect->key);
    return (struct profile_finding){
        .at = snapshot_frame(reading.own),
        .via = snapshot_frame(reading.via),
        .after = snapshot_frame(stack_read(LOAD(suspect->before)).own),
        .kind = sort.kind,
        .activity = sort.activity,
        .wait = LOAD(suspect->wait),
        .bytes = LOAD(suspect->bytes),
        .more_waits = 2 * LOAD(suspect->followed) > LOAD(suspect->totals[AMOUNT_COUNT]),
        .count = amounts.of[AMOUNT_COUNT],
        .idle_ns = amounts.of[AMOUNT_IDLE],
        .asleep_ns = sort.kind <= FINDING_BEFORE ? amounts.of[AMOUNT_ASLEEP] : 0,
        .processes = 1};
}

/* An allocation in each step is worth a line at any price: it grows with the memory in use. */
static bool is_in_every_step(const struct profile *profile, const struct suspect *suspect,
                             struct amounts amounts) {
    uint64_t steps = profile->steps.steady_count;
    return sort_of(&suspect->key).kind == FINDING_DRIVER && LOAD(suspect->wait) == WAIT_ALLOCATE &&
           steps >= LEAST_STEPS && amounts.of[AMOUNT_COUNT] >= steps - steps / 4;
}

static void list_findings(const struct judging *judging) {
    struct profile *profile = judging->snapshot->profile;
    uint32_t ids = LOAD(suspects.ids_used);
    profile->findings = snapshot_allocate(judging->snapshot, ids, sizeof(void *));
    for (uint32_t id = 0; profile->findings && id < ids; id++) {
        const struct suspect *suspect = suspect_at(judging, id);
        struct amounts amounts = {{0}};
        if (!suspect ||
            suspect_waits_for_work(suspect, amounts = suspect_since(suspect, judging->since_ns))) {
            continue;
        }
        if (profile->judged.no_work_ns > 0 && sort_of(&suspect->key).kind >= FINDING_WAIT) {
            amounts.of[AMOUNT_GAIN] = excess(amounts.of[AMOUNT_GAIN], amounts.of[AMOUNT_ASLEEP]);
            amounts.of[AMOUNT_IDLE] = amounts.of[AMOUNT_GAIN];
        }
        uint64_t gain_ns = lesser(amounts.of[AMOUNT_GAIN], profile->judged.idle_ns);
        uint64_t gain_ppm = (uint64_t)((unsigned __int128)gain_ns * PPM / profile->judged.span_ns);
        bool counts = (gain_ppm >= LEAST_GAIN_PPM && gain_ns >= LEAST_GAIN_NS) ||
                      is_in_every_step(profile, suspect, amounts);
        struct profile_finding *finding =
            counts ? snapshot_allocate(judging->snapshot, 1, sizeof *finding) : NULL;
        if (finding) {
            *finding = describe(suspect, amounts);
            finding->gain_ppm = gain_ppm;
            profile->findings[profile->finding_count++] = finding;
        }
    }
}

static void add_stack(struct snapshot *snapshot, const struct stack *stack, const char *leaf,
                      uint64_t idle_ns) {
    struct profile *profile = snapshot->profile;
    struct profile_stack *row = profile->idle_stack_count < (size_t)2 * STACK_PARTS
                                    ? snapshot_allocate(snapshot, 1, sizeof *row)
                                    : NULL;
    if (row && (row->frames = snapshot_frames(snapshot, stack, &row->frame_count))) {
        row->frames[row->frame_count].function = leaf;
        row->frame_count += leaf != NULL;
        row->idle_ns = idle_ns;
        profile->idle_stacks[profile->idle_stack_count++] = row;
    }
}

/* What the frames don't show becomes a frame of its own. */
static const char *leaf_for(struct suspect_sort sort) {
    return sort.activity == ACTIVITY_GARBAGE ? "(garbage collection)"
           : sort.kind == FINDING_BEFORE     ? "(before this call)"
           : sort.kind == FINDING_WAIT       ? "(after this wait)"
           : sort.kind == FINDING_DRIVER     ? "(in the driver)"
                                             : NULL;
}

static void list_stacks(const struct judging *judging, uint64_t idle_ns) {
    struct snapshot *snapshot = judging->snapshot;
    uint32_t totals = LOAD(stack_totals.ids_used);
    uint32_t ids = LOAD(stacks.ids_used);
    uint64_t *own_ns = snapshot_allocate(snapshot, ids, sizeof *own_ns);
    snapshot->profile->idle_stacks =
        snapshot_allocate(snapshot, (size_t)2 * STACK_PARTS, sizeof(void *));
    uint64_t least_ns = idle_ns / STACK_PARTS + 1;
    for (uint32_t id = 0; !snapshot->failed && id < totals; id++) {
        const struct stack_total *total = table_at(&stack_totals, id);
        const struct stack *stack = total ? total->key.first : NULL;
        if (stack && sort_of(&total->key).device == judging->device) {
            const char *leaf = leaf_for(sort_of(&total->key));
            uint64_t ns = LOAD(total->idle_ns);
            if (leaf && ns >= least_ns) {
                add_stack(snapshot, stack, leaf, ns);
            } else {
                own_ns[stack->key.id] += ns;
            }
        }
    }
    /* A caller is always older than its callees. */
    for (uint32_t id = ids; !snapshot->failed && id-- > 0;) {
        const struct stack *stack = own_ns[id] > 0 ? table_at(&stacks, id) : NULL;
        if (stack && own_ns[id] >= least_ns) {
            add_stack(snapshot, stack, NULL, own_ns[id]);
        } else if (stack && stack_caller(stack)) {
            own_ns[stack_caller(stack)->key.id] += own_ns[id];
        }
    }
}

static void snapshot_findings(struct snapshot *snapshot) {
    struct profile *profile = snapshot->profile;
    struct judging judging = {snapshot, steps_steady_since_ns(), 0};
    if (!snapshot->collected || !profile_idle_known(profile) || !choose_device(&judging)) {
        return;
    }
    sum_activities(&judging);
    /* With blocking launches, every figure is of that setting and not of the program. */
    if (profile->notes[NOTE_BLOCKING] == 0) {
        list_findings(&judging);
    }
    for (size_t i = 0; i < profile->device_count; i++) {
        if (profile->devices[i].index == judging.device) {
            list_stacks(&judging, profile->devices[i].idle_ns);
        }
    }
    findings_sort(profile);
    profile->finding_count = lesser(profile->finding_count, FINDINGS_SHOWN);
}
SNAPSHOT_PART(snapshot_findings);

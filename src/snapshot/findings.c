/* A snapshot's findings: the suspects whose fix would save most. */
#include "base/clock.h"
#include "snapshot/frames.h"
#include "stacks/ledger.h"
#include "steps/steady.h"

#define PPM 1000000
#define LEAST_GAIN_PPM 30000
#define LEAST_GAIN_NS MS_NS
#define LEAST_STEPS 4
/* Gains that differ by less are alike, given the sampling. */
#define ALIKE_PPM 40000
/* A loop keeps its loader's pace if it waits for the workers in one of this many steps, and for one
 * part in this many of its time. */
#define PACED_PARTS 10
/* Functions under one call are one finding if none has this part of their time. */
#define SPREAD_PARTS 3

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
            judged->activities_ns[suspect_activity(suspect, amounts)] += amounts.of[AMOUNT_IDLE];
        }
    }
    judged->no_work_ns = judged->activities_ns[ACTIVITY_REQUEST];
}

/* A suspect with its amounts in the judged time. */
struct candidate {
    const struct suspect *suspect;
    struct amounts amounts;
    struct reading reading;
};

static enum finding_kind kind_of(const struct candidate *candidate) {
    return sort_of(&candidate->suspect->key).kind;
}

/* A wait for work is no fault, and removing a wait for the GPU would not shorten it. */
static size_t list_candidates(const struct judging *judging, struct candidate *list, uint32_t ids) {
    bool serves = judging->snapshot->profile->judged.no_work_ns > 0;
    size_t count = 0;
    for (uint32_t id = 0; id < ids; id++) {
        const struct suspect *suspect = suspect_at(judging, id);
        if (!suspect) {
            continue;
        }
        struct amounts amounts = suspect_since(suspect, judging->since_ns);
        struct reading reading = stack_read(LOAD(suspect->stack));
        reading.activity = suspect_activity(suspect, amounts);
        if (serves && sort_of(&suspect->key).kind >= FINDING_WAIT) {
            amounts.of[AMOUNT_GAIN] = excess(amounts.of[AMOUNT_GAIN], amounts.of[AMOUNT_ASLEEP]);
            amounts.of[AMOUNT_IDLE] = amounts.of[AMOUNT_GAIN];
        }
        if (reading.activity != ACTIVITY_REQUEST) {
            list[count++] = (struct candidate){suspect, amounts, reading};
        }
    }
    return count;
}

static void add_amounts(struct amounts *sum, struct amounts more) {
    for (size_t i = 0; i < AMOUNT_KINDS; i++) {
        sum->of[i] += more.of[i];
    }
}

/* Gaps that held no sample are charged to the call that ended them. Where samples fell on that line
 * too, the two are one finding. */
static void join_unsampled(struct candidate *list, size_t count, struct candidate *unsampled) {
    for (struct candidate *sampled = list;
         kind_of(unsampled) == FINDING_BEFORE && sampled < list + count; sampled++) {
        if (kind_of(sampled) == FINDING_CPU && sampled->reading.own == unsampled->reading.own &&
            sampled->reading.activity == unsampled->reading.activity) {
            add_amounts(&sampled->amounts, unsampled->amounts);
            unsampled->amounts = (struct amounts){{0}};
        }
    }
}

static bool is_under_call(const struct candidate *part, const struct reading *whole) {
    return kind_of(part) == FINDING_CPU && part->reading.call == whole->call &&
           part->reading.own != whole->call && part->reading.activity == whole->activity &&
           whole->activity != ACTIVITY_GARBAGE;
}

/* A loader made of many small functions would have no finding, or only crumbs of one. So they are
 * summed under the line that calls them, with the largest as its `via`. */
static void gather_spread_work(struct candidate *list, size_t count, struct candidate *first) {
    struct reading whole = first->reading;
    if (!whole.call || !is_under_call(first, &whole)) {
        return;
    }
    struct amounts sum = {{0}};
    struct candidate largest = *first;
    for (const struct candidate *part = list; part < list + count; part++) {
        if (is_under_call(part, &whole)) {
            add_amounts(&sum, part->amounts);
            largest =
                part->amounts.of[AMOUNT_GAIN] > largest.amounts.of[AMOUNT_GAIN] ? *part : largest;
        }
    }
    if (SPREAD_PARTS * largest.amounts.of[AMOUNT_GAIN] >= sum.of[AMOUNT_GAIN]) {
        return;
    }
    for (struct candidate *part = list; part < list + count; part++) {
        if (is_under_call(part, &whole)) {
            *part = (struct candidate){.suspect = part->suspect};
        }
    }
    whole.own = whole.call;
    whole.via = largest.reading.own;
    *first = (struct candidate){largest.suspect, sum, whole};
}

static bool sets_the_pace(const struct profile *profile, const struct candidate *candidate) {
    const uint64_t *amounts = candidate->amounts.of;
    return candidate->reading.awaits_workers && profile->steps.steady_count >= LEAST_STEPS &&
           PACED_PARTS * amounts[AMOUNT_COUNT] >= profile->steps.steady_count &&
           PACED_PARTS * amounts[AMOUNT_IDLE] >= profile->judged.span_ns;
}

/* While a loader's workers can't keep up, time saved elsewhere in each step is only spent waiting
 * for them. */
static void cancel_gains_behind_loader(const struct profile *profile, struct candidate *list,
                                       size_t count) {
    bool is_paced = false;
    for (size_t i = 0; i < count; i++) {
        is_paced = is_paced || sets_the_pace(profile, &list[i]);
    }
    for (struct candidate *other = list; is_paced && other < list + count; other++) {
        bool in_each_step = 2 * other->amounts.of[AMOUNT_COUNT] >= profile->steps.steady_count;
        if (other->reading.activity != ACTIVITY_LOADER && in_each_step) {
            other->amounts.of[AMOUNT_GAIN] = 0;
        }
    }
}

static struct profile_finding describe(const struct candidate *candidate) {
    const struct suspect *suspect = candidate->suspect;
    const uint64_t *amounts = candidate->amounts.of;
    enum finding_kind kind = kind_of(candidate);
    return (struct profile_finding){
        .at = snapshot_frame(candidate->reading.own),
        .via = snapshot_frame(candidate->reading.via),
        .after = snapshot_frame(stack_read(LOAD(suspect->before)).own),
        .kind = kind,
        .activity = candidate->reading.activity,
        .wait = LOAD(suspect->wait),
        .bytes = LOAD(suspect->bytes),
        .more_waits = 2 * LOAD(suspect->followed) > LOAD(suspect->totals[AMOUNT_COUNT]),
        .count = amounts[AMOUNT_COUNT],
        .idle_ns = amounts[AMOUNT_IDLE],
        .max_idle_ns = amounts[AMOUNT_IDLE],
        .asleep_ns = kind <= FINDING_BEFORE ? amounts[AMOUNT_ASLEEP] : 0,
        .processes = 1};
}

/* An allocation in each step is worth a line at any price: it grows with the memory in use. */
static bool allocates_in_every_step(const struct profile *profile,
                                    const struct profile_finding *finding) {
    uint64_t steps = profile->steps.steady_count;
    return finding->kind == FINDING_DRIVER && finding->wait == WAIT_ALLOCATE &&
           steps >= LEAST_STEPS && finding->count >= steps - steps / 4;
}

/* A server's faults are weighed against the time that it works, however quiet it is. */
static void add_finding(struct snapshot *snapshot, const struct candidate *candidate) {
    struct profile *profile = snapshot->profile;
    const struct profile_judged *judged = &profile->judged;
    struct profile_finding finding = describe(candidate);
    uint64_t gain_ns = lesser(candidate->amounts.of[AMOUNT_GAIN], judged->idle_ns);
    finding.gain_ppm = scaled(PPM, gain_ns, judged->span_ns);
    bool matters =
        gain_ns >= LEAST_GAIN_NS &&
        scaled(PPM, gain_ns, excess(judged->span_ns, judged->no_work_ns)) >= LEAST_GAIN_PPM;
    struct profile_finding *kept = matters || allocates_in_every_step(profile, &finding)
                                       ? snapshot_allocate(snapshot, 1, sizeof *kept)
                                       : NULL;
    if (kept) {
        *kept = finding;
        profile->findings[profile->finding_count++] = kept;
    }
}

/* Without its wait, a loop could run ahead far enough to hide a checkpoint or a loader. Where both
 * fixes gain alike, that stall is the cause, and the wait goes after it. */
static void put_after_stalls(const struct profile *profile, struct profile_finding *wait) {
    uint64_t own_ppm = wait->gain_ppm;
    for (size_t i = 0; i < profile->finding_count; i++) {
        const struct profile_finding *stall = profile->findings[i];
        bool is_stall = stall->kind <= FINDING_BEFORE &&
                        (stall->activity != ACTIVITY_NONE || stall->count <= wait->count / 4);
        if (is_stall && stall->gain_ppm + ALIKE_PPM > own_ppm) {
            wait->gain_ppm = lesser(wait->gain_ppm, excess(stall->gain_ppm, 1));
        }
    }
}

static void list_findings(const struct judging *judging) {
    struct snapshot *snapshot = judging->snapshot;
    struct profile *profile = snapshot->profile;
    uint32_t ids = LOAD(suspects.ids_used);
    struct candidate *list = snapshot_allocate(snapshot, ids, sizeof *list);
    profile->findings = snapshot_allocate(snapshot, ids, sizeof(void *));
    if (!list || !profile->findings) {
        return;
    }
    size_t count = list_candidates(judging, list, ids);
    for (size_t i = 0; i < count; i++) {
        join_unsampled(list, count, &list[i]);
    }
    cancel_gains_behind_loader(profile, list, count);
    for (size_t i = 0; i < count; i++) {
        gather_spread_work(list, count, &list[i]);
        add_finding(snapshot, &list[i]);
    }
    for (size_t i = 0; i < profile->finding_count; i++) {
        if (profile->findings[i]->kind == FINDING_WAIT) {
            put_after_stalls(profile, profile->findings[i]);
        }
    }
}

void snapshot_findings(struct snapshot *snapshot) {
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
            snapshot_idle_stacks(snapshot, &profile->devices[i]);
        }
    }
    findings_sort(profile);
    profile->finding_count = lesser(profile->finding_count, FINDINGS_SHOWN);
}

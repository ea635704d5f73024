/* Without a wait, the CPU would be ahead by that wait's length. That lead would shorten the gaps
 * that follow, until it is used up or another wait takes it away. */
#include "stacks/charges.h"
#include "stacks/notes.h"
#include "state/control.h"

/* Launch calls block once about this many are queued, so the CPU can get no further ahead. */
#define QUEUE_DEPTH 1024
/* A wait that is shorter, and leaves the GPU at work, was not for that work. */
#define BRIEF_NS (50 * US_NS)
/* A launch takes no longer to reach an idle GPU, unless it waits for another device. */
#define DISPATCH_NS (100 * US_NS)

static bool is_for_gpu(enum wait_kind kind) {
    return wait_is_for_gpu(kind) || kind == WAIT_POLL;
}

static void add_lead(struct device_charges *charges, struct suspect *wait, uint64_t ns) {
    struct lead *lead = charges->leads;
    for (struct lead *other = lead; other < charges->leads + LEADS && lead->suspect != wait;
         other++) {
        lead = other->suspect == wait || other->ns < lead->ns ? other : lead;
    }
    const uint64_t *pending = charges->pending.of;
    uint64_t mean_ns =
        (LOAD(charges->totals->totals[AMOUNT_BUSY]) + pending[AMOUNT_BUSY]) /
        greater(LOAD(charges->totals->totals[AMOUNT_COUNT]) + pending[AMOUNT_COUNT], 1);
    uint64_t earlier_ns = lead->suspect == wait ? lead->ns : 0;
    charges->has_leads = true;
    *lead = (struct lead){wait, greater(ns, lesser(earlier_ns + ns, QUEUE_DEPTH * mean_ns))};
}

/* This wait would take over from the others. They keep only what the GPU has idled before it. */
static void end_other_leads(struct device_charges *charges, const struct suspect *wait,
                            uint64_t called_ns) {
    uint64_t idled_ns = excess(called_ns, charges->busy_until_ns);
    for (struct lead *lead = charges->leads; lead < charges->leads + LEADS; lead++) {
        lead->ns = lead->suspect == wait ? lead->ns : lesser(lead->ns, idled_ns);
    }
}

/* Of waits that usually come in a row, removing one would only move the time to the next. They are
 * one fix, under the line of the first. */
static bool follows_open_wait(struct device_charges *charges, const struct sighting *wait,
                              const struct suspect *suspect) {
    struct suspect *first = charges->open_wait;
    if (!first || wait->called_ns > charges->last_wait_ns + LONG_GAP_NS) {
        return false;
    }
    if (first == suspect) {
        return true;
    }
    /* A checkpoint can't do without its wait. */
    if (suspect && sort_of(&suspect->key).activity == ACTIVITY_CHECKPOINT) {
        return false;
    }
    counter_add_own(&first->followed, !charges->open_wait_followed);
    charges->open_wait_followed = true;
    return 2 * LOAD(first->followed) > LOAD(first->totals[AMOUNT_COUNT]);
}

/* A wait is described by its longest call of late, since the first often includes start-up. */
static void count_call(struct suspect *suspect, const struct sighting *wait, uint64_t wait_ns) {
    suspect_charge(suspect, wait->called_ns, (struct amounts){{[AMOUNT_COUNT] = 1}});
    suspect->stack_ns -= suspect->stack_ns / 16;
    if (wait_ns >= suspect->stack_ns) {
        suspect->stack_ns = wait_ns;
        STORE(suspect->stack, wait->stack);
        STORE(suspect->wait, wait->wait);
        STORE(suspect->bytes, wait->bytes);
    }
}

void overlap_see_wait(struct device_charges *charges, const struct sighting *wait) {
    bool for_gpu = is_for_gpu(wait->wait);
    uint64_t wait_ns = control_since_reset_ns(wait->called_ns, wait->returned_ns);
    if (for_gpu && wait_ns < BRIEF_NS && wait->returned_ns + BRIEF_NS < charges->busy_until_ns) {
        return;
    }
    struct reading reading = charges_read(wait->stack);
    struct suspect_sort sort = {for_gpu ? FINDING_WAIT : FINDING_DRIVER, (uint8_t)reading.activity,
                                charges->device};
    struct suspect *suspect = reading.own ? suspect_of(reading.own, sort) : NULL;
    if (for_gpu && follows_open_wait(charges, wait, suspect)) {
        suspect = charges->open_wait;
    } else if (suspect) {
        count_call(suspect, wait, wait_ns);
        charges->open_wait_followed = charges->open_wait_followed && !for_gpu;
    }
    if (for_gpu) {
        /* What it waited beyond this device's work was for another device, and would remain. */
        uint64_t beyond_ns = lesser(excess(wait->returned_ns, charges->busy_until_ns), wait_ns);
        beyond_ns = beyond_ns > LONG_GAP_NS && charged_devices > 1 ? beyond_ns : 0;
        charges->others_ns += beyond_ns;
        wait_ns -= beyond_ns;
        charges->open_wait = suspect;
        charges->last_wait_ns = wait->returned_ns;
    }
    /* Freeing memory waits for the GPU too. */
    if (for_gpu || wait->wait == WAIT_FREE) {
        end_other_leads(charges, suspect, wait->called_ns);
    }
    if (suspect) {
        add_lead(charges, suspect, wait_ns);
    }
}

void overlap_see_gap(struct device_charges *charges, const struct idle_gap *gap, bool asleep) {
    uint64_t queued_ns = gap->causes_ns[IDLE_QUEUED];
    uint64_t open_ns = excess(gap->length_ns, gap->causes_ns[IDLE_PROFILER] + charges->others_ns +
                                                  (queued_ns > DISPATCH_NS ? queued_ns : 0));
    /* What the gap's own causes leave to the waits and the driver, for the picture of stacks. */
    uint64_t unplaced_ns =
        lesser(open_ns, gap->causes_ns[IDLE_STALL] + gap->causes_ns[IDLE_DRIVER]);
    charges->has_leads = false;
    for (struct lead *lead = charges->leads; lead < charges->leads + LEADS; lead++) {
        uint64_t gain_ns = lesser(lead->ns, open_ns);
        charges->has_leads = charges->has_leads || lead->ns > gain_ns;
        if (gain_ns == 0) {
            continue;
        }
        lead->ns -= gain_ns;
        suspect_charge(lead->suspect, gap->after->start_ns - gap->length_ns,
                       (struct amounts){{[AMOUNT_IDLE] = gain_ns,
                                         [AMOUNT_GAIN] = gain_ns,
                                         [AMOUNT_ASLEEP] = asleep ? gain_ns : 0}});
        uint64_t placed_ns = lesser(gain_ns, unplaced_ns);
        if (placed_ns > 0) {
            unplaced_ns -= placed_ns;
            stack_charge(LOAD(lead->suspect->stack), sort_of(&lead->suspect->key), placed_ns);
        }
    }
}

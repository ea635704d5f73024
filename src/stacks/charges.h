/* The collector's work on one device: charges.c follows its gaps, blame.c charges them to the CPU's
 * work, and overlap.c works out what removing each wait would save. */
#ifndef STACKS_CHARGES_H
#define STACKS_CHARGES_H

#include "stacks/ledger.h"
#include "stacks/ring.h"
#include "usage/observers.h"

#define LEADS 8
#define SPARES 4
#define GAP_CLASSES 64

/* How far ahead the CPU would be by now, without that wait or that work. */
struct lead {
    struct suspect *suspect;
    uint64_t ns;
};

/* Gaps that end at the same call and are of about one length are taken to have one cause. */
struct gap_class {
    uint64_t hash;
    struct sighting sample;
    struct lead spares[SPARES]; /* sampled time that its own gap was too short to show as a gain */
};

/* The longest time between two calls, among those that a gap spans. */
struct silence {
    uint64_t length_ns;
    const struct stack *before;
    const struct stack *after;
};

/* A device's place in a ring. Most launches need nothing from it, and learn so from `due_ns`. */
struct cursor {
    uint64_t index;
    uint64_t due_ns; /* when that event ended, or 0 if it has not been read */
};

static inline bool cursor_is_due(struct cursor cursor, struct ring *ring, uint64_t at_ns) {
    return cursor.due_ns <= at_ns && (cursor.due_ns || cursor.index < LOAD(ring->written));
}

/* Takes the next event, if it ended by that time. */
bool cursor_take(struct cursor *cursor, struct ring *ring, uint64_t at_ns, struct sighting *event);

struct device_charges {
    uint8_t device;
    struct suspect *totals;
    struct amounts pending; /* for `totals`, which get them a millisecond at a time */
    uint64_t pending_since_ns;
    struct cursor calls;
    struct cursor samples;
    struct sighting last_call;
    uint64_t last_wait_ns; /* when the last wait for the GPU returned */
    uint64_t busy_until_ns;

    struct lead leads[LEADS];
    bool has_leads;
    struct suspect *open_wait; /* the last wait, until a kernel is launched */
    bool open_wait_followed;
    uint64_t others_ns; /* waited for other devices since this one's last work */

    uint64_t short_ns; /* in short gaps since one was last sampled */
    struct gap_class classes[GAP_CLASSES];
};

extern size_t charged_devices; /* how many have had work */

/* Reads the stack, once its native frames have names. */
struct reading charges_read(const struct stack *stack);

void overlap_see_wait(struct device_charges *charges, const struct sighting *wait);
/* `asleep` if the gap may be a wait for work, which no overlap would shorten. */
void overlap_see_gap(struct device_charges *charges, const struct idle_gap *gap, bool asleep);

/* Returns whether the thread slept through most of the gap, in no known activity of its own. */
bool blame_long_gap(struct device_charges *charges, const struct idle_gap *gap,
                    const struct silence *silence, bool by_new_thread);
void blame_short_gap(struct device_charges *charges, const struct idle_gap *gap);

/* The latest sample of that thread in the moments before, or NULL. */
const struct stack *blame_stack_near(const struct device_charges *charges, uint16_t thread,
                                     uint64_t at_ns);

#endif

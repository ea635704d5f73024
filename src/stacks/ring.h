/* The latest events of a kind, for the collector. Any thread writes, without a lock, over the
 * oldest. */
#ifndef STACKS_RING_H
#define STACKS_RING_H

#include "stacks/places.h"

/* A call of the program's, or a sample, whose two times are the same. */
struct sighting {
    uint64_t called_ns;
    uint64_t returned_ns;
    const struct stack *stack; /* may be NULL */
    union {
        uint32_t bytes;     /* of the copy that a wait was for */
        uint32_t period_ns; /* between samples, on average, when this one was taken */
    };
    uint16_t thread; /* the index of its state */
    union {
        uint8_t wait;     /* an enum wait_kind; WAIT_KIND_COUNT for a launch */
        uint8_t activity; /* of a sample: one that frames don't show, or ACTIVITY_NONE */
    };
    bool is_first : 1; /* the thread's first launch */
    bool asleep : 1;
};

#define SIGHTING_WORDS (sizeof(struct sighting) / sizeof(uint64_t))

struct ring_slot {
    counter number; /* one more than its index; 0 while it is being written */
    counter words[SIGHTING_WORDS];
};

/* It starts small, and may grow once, if the collector falls behind. */
struct ring {
    counter written;
    counter taken; /* the collector has read up to here */
    _Atomic(struct ring_slot *) small;
    struct ring_slot *large;
    counter large_from; /* the first index in `large`, or 0 */
    _Atomic bool began_small;
    _Atomic bool began_large;
    bool may_grow;
};

extern struct ring noted_calls;
extern struct ring samples;

/* Returns true, now and then, while the collector is far behind. */
bool ring_add(struct ring *ring, struct sighting sighting);

/* Reads the event at `*index`, first moving that past any that were overwritten. False if there is
 * none yet. */
bool ring_read(struct ring *ring, uint64_t *index, struct sighting *sighting);

#endif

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
    uint16_t thread;   /* the index of its state */
    uint8_t wait;      /* an enum wait_kind; WAIT_KIND_COUNT for a launch */
    bool is_first : 1; /* the thread's first launch */
    bool asleep : 1;
    bool collecting : 1; /* garbage */
};

#define SIGHTING_WORDS (sizeof(struct sighting) / sizeof(uint64_t))

struct ring_slot {
    counter number; /* one more than its index; 0 while it is being written */
    counter words[SIGHTING_WORDS];
};

struct ring {
    struct arena memory;
    uint64_t capacity;
    counter written;
    _Atomic(struct ring_slot *) slots;
};

#define RING_OF(count) \
    { .memory = {.quota_bytes = (count) * sizeof(struct ring_slot)}, .capacity = (count) }

extern struct ring noted_calls;
extern struct ring samples;

/* Returns its index. */
uint64_t ring_add(struct ring *ring, struct sighting sighting);

/* Reads the event at `*index`, first moving that past any that were overwritten. False if there is
 * none yet. */
bool ring_read(struct ring *ring, uint64_t *index, struct sighting *sighting);

#endif

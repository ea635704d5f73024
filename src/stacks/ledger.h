/* Totals of idle time: by what may have caused it, and by stack. The collector writes; any thread
 * may read. */
#ifndef STACKS_LEDGER_H
#define STACKS_LEDGER_H

#include "stacks/activity.h"

/* Beside the kinds of findings: a row for the device itself. */
#define SUSPECT_DEVICE FINDING_KIND_COUNT

enum amount {
    AMOUNT_COUNT,
    AMOUNT_IDLE,
    AMOUNT_GAIN,
    AMOUNT_ASLEEP, /* of the idle time; for a wait, of the gain */
    AMOUNT_UNEVEN, /* gaps whose length was far from the one before */
    AMOUNT_KINDS,
    /* A device's row has no gain, sleep or unevenness, and uses those three for its busy time, the
     * CPU's part of its idle time, and the part of that in short gaps. */
    AMOUNT_BUSY = AMOUNT_GAIN,
    AMOUNT_CPU = AMOUNT_ASLEEP,
    AMOUNT_SHORT = AMOUNT_UNEVEN,
};

struct amounts {
    uint64_t of[AMOUNT_KINDS];
};

struct suspect_sort {
    uint8_t kind; /* an enum finding_kind, or SUSPECT_DEVICE */
    uint8_t activity;
    uint8_t device;
};

struct suspect {
    struct key key; /* first: a place, or a function. text: a struct suspect_sort */
    counter totals[AMOUNT_KINDS];
    counter last_ns;
    _Atomic(const struct mark *) last_mark;
    _Atomic(const struct stack *) stack;  /* the one that was charged most */
    _Atomic(const struct stack *) before; /* of the call before the gap */
    _Atomic uint8_t wait;
    _Atomic uint32_t bytes;
    counter followed;          /* waits that another followed at once */
    _Atomic uint8_t sleeps_in; /* the activity in which most of its time asleep was */
    /* The collector's. */
    uint64_t sleep_lead_ns;
    uint64_t stack_ns;
    uint64_t last_length_ns;
};

struct stack_total {
    struct key key; /* first: the stack, or NULL. text: a struct suspect_sort */
    counter idle_ns;
};

extern struct table suspects;
extern struct table stack_totals;

static inline struct suspect_sort sort_of(const struct key *key) {
    return *(const struct suspect_sort *)key->text;
}

/* NULL where there is no room. */
struct suspect *suspect_of(const void *where, struct suspect_sort sort);

/* `at_ns` is when that time began. */
void suspect_charge(struct suspect *suspect, uint64_t at_ns, struct amounts amounts);

/* What was charged from that time on, to within 1/128 of the run up to it. */
struct amounts suspect_since(const struct suspect *suspect, uint64_t since_ns);

/* Adds to the stack's total, and returns that. */
uint64_t stack_charge(const struct stack *stack, struct suspect_sort sort, uint64_t idle_ns);

/* Counts idle time in which the suspect slept, in that activity. */
void suspect_sleeps(struct suspect *suspect, enum activity activity, uint64_t idle_ns);

/* What a suspect with those amounts does. It is ACTIVITY_REQUEST for a wait for work, which is no
 * fault. */
enum activity suspect_activity(const struct suspect *suspect, struct amounts amounts);

void ledger_clear(void);

#endif

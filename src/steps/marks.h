/* Where the program says that its steps end, on the way from its threads to the collector. */
#ifndef STEPS_MARKS_H
#define STEPS_MARKS_H

#include "state/control.h"

enum mark_kind {
    MARK_BEGINS, /* what came since the previous mark was no step */
    MARK_ENDS,
    MARK_LEAVES, /* another loop runs inside the step, until MARK_RETURNS */
    MARK_RETURNS,
};

struct mark {
    uint64_t ns;
    uint64_t paused_ns; /* all pauses before it */
    uint32_t number;    /* the steps that have ended, modulo 2^32 */
    uint16_t epoch;
    uint8_t kind;
    bool after_loss; /* the marks before it found no room */
};

/* One thread at a time. */
void marks_add(enum mark_kind kind, struct moment at, uint64_t number);

/* For the collector: the oldest mark since the last reset that it has not taken, or NULL. */
const struct mark *marks_peek(void);
void marks_take(void);
bool marks_are_piling_up(void);

#endif

/* Where the steady steps are, for the collector's other observers. */
#ifndef STEPS_STEADY_H
#define STEPS_STEADY_H

#include <stdint.h>

/* When the first steady step began, on the CPU's clock; 0 while none is known. It is learnt some
 * steps late, and moves on if a later loop turns out to be the main one. Any thread. */
uint64_t steps_steady_since_ns(void);

struct step_totals {
    uint64_t count;
    uint64_t wall_ns;
};

/* The found steps that have ended. It falls at a reset, and where the main loop changes. */
struct step_totals steps_found_so_far(void);

#endif

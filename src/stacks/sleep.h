/* What the kernel says of a thread whose CPU clock stands still. Only for the sampler. */
#ifndef STACKS_SLEEP_H
#define STACKS_SLEEP_H

#include "profile/parts/stacks.h"

struct sleep {
    bool asleep; /* else it is only waiting for a core */
    enum activity
        activity; /* by its system call, which frames don't show in C or in an extension */
};

/* Call it once, on the thread that will ask. */
void sleep_prepare(void);

/* Where the kernel doesn't tell, the thread is taken to be asleep in nothing known. */
struct sleep sleep_of(uint32_t tid);

#endif

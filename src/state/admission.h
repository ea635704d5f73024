/* Decides which latecomers get one of the rows that a full table keeps in reserve. A name is let in
 * once it has come back often enough, and the bar doubles as the reserve is used up, so that some
 * of it is always left for a heavier one. Any thread: a race only loses a count. */
#ifndef STATE_ADMISSION_H
#define STATE_ADMISSION_H

#include "base/counter.h"
#include <stdbool.h>

#define ADMISSION_SLOTS 1024

struct admission {
    _Atomic uint32_t admitted;
    counter candidates[ADMISSION_SLOTS]; /* a hash in the upper half, and its count */
};

/* Counts one use of a name that has no row. `reserve` is how many rows there are to give. */
bool admission_grants(struct admission *admission, uint32_t hash, uint32_t reserve);

/* For a forked child. */
void admission_clear(struct admission *admission);

#endif

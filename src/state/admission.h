/* Decides which latecomers get one of the rows that a full table keeps in reserve. Any thread: a
 * race only loses a count.
 *
 * Tables are filled by crowds of names that differ only in their numbers. So a quarter of the
 * reserve goes at once to the first few names of each such family, and even work that runs once
 * gets its row. The rest goes to names that come back. Its bar doubles as it is used up, so that
 * some is always left for a name that is used more often. */
#ifndef STATE_ADMISSION_H
#define STATE_ADMISSION_H

#include "base/table.h"

#define ADMISSION_SLOTS 1024

struct admission {
    _Atomic uint32_t rows_at_first_use;
    _Atomic uint32_t rows_by_count;
    _Atomic uint8_t family_rows[ADMISSION_SLOTS];
    counter candidates[ADMISSION_SLOTS]; /* a hash in the upper half, and its count */
};

/* The same for names that differ only in their numbers. Never NO_FAMILY. */
uint32_t admission_family(const char *name);
#define NO_FAMILY 0

/* Counts one use of a key that has no row. `reserve` is how many rows there are to give. */
bool admission_grants(struct admission *admission, const struct key *key, uint32_t family,
                      uint32_t reserve);

/* For a forked child. */
void admission_clear(struct admission *admission);

#endif

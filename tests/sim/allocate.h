/* Allocation for the simulator's own records. Running out ends the process: carrying on with a
 * wrong ledger would be worse. */
#ifndef GPUSIM_ALLOCATE_H
#define GPUSIM_ALLOCATE_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void *must_have(void *block) {
    if (!block) {
        fputs("gpusim: out of memory\n", stderr);
        abort();
    }
    return block;
}

/* Zeroed. */
static inline void *allocate(size_t bytes) {
    return must_have(calloc(1, bytes ? bytes : 1));
}

static inline void *reallocate(void *block, size_t bytes) {
    return must_have(realloc(block, bytes));
}

static inline char *duplicate(const char *text) {
    return must_have(strdup(text));
}

#endif

/* Reading memory that may have been freed, without a fault. Any thread, with a `peek` of its own.
 */
#ifndef STACKS_PEEK_H
#define STACKS_PEEK_H

#include "base/counter.h"
#include <stdbool.h>
#include <string.h>

#define PEEK_BLOCK_BYTES 4096
#define PEEK_BLOCKS 24

/* Copies of the blocks that were read last. One copy keeps neighbouring frames of one moment. */
struct peek_copies {
    int reader;    /* the calling thread's id */
    int error;     /* errno, once the kernel has refused to copy at all */
    size_t copied; /* the oldest block gives way */
    uintptr_t starts[PEEK_BLOCKS];
    char blocks[PEEK_BLOCKS][PEEK_BLOCK_BYTES];
};

/* With neither, the memory is known to be there, and is read directly. */
struct peek {
    struct peek_copies *copies; /* for memory that another thread may free at any moment */
    bool probes;                /* for memory that stays as it is, behind a doubtful pointer */
};

/* May change errno, as may `peek`. */
bool peek_is_readable(uintptr_t address);

bool peek_with_care(struct peek how, void *to, uintptr_t from, size_t bytes);

static HOT_PATH bool peek(struct peek how, void *to, uintptr_t from, size_t bytes) {
    if (UNLIKELY(how.copies || how.probes)) {
        return peek_with_care(how, to, from, bytes);
    }
    memcpy(to, (const void *)from, bytes);
    return true;
}

/* 0 if it can't be read. */
static HOT_PATH uintptr_t peek_word(struct peek how, uintptr_t from) {
    uintptr_t word;
    return peek(how, &word, from, sizeof word) ? word : 0;
}

/* Makes the next reads see the memory as it is then. */
static inline void peek_afresh(struct peek_copies *copies) {
    copies->copied = 0;
    memset(copies->starts, 0, sizeof copies->starts);
}

#endif

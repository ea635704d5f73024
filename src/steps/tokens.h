/* A small number for each thing that a step can hold: a kernel, a kind of copy or a kind of wait.
 * Regions are numbered after those. */
#ifndef STEPS_TOKENS_H
#define STEPS_TOKENS_H

#include "state/kernel.h"

#define TOKEN_OTHER_KERNELS KERNEL_LIMIT
#define TOKEN_FIRST_COPY (TOKEN_OTHER_KERNELS + 1)
#define TOKEN_FIRST_WAIT (TOKEN_FIRST_COPY + 2 * COPY_KIND_COUNT)
#define TOKEN_COUNT (TOKEN_FIRST_WAIT + WAIT_KIND_COUNT)
#define TOKEN_NO_REGION TOKEN_COUNT
#define TOKEN_FIRST_REGION (TOKEN_NO_REGION + 1)
#define TOKEN_LIMIT (TOKEN_FIRST_REGION + REGION_TABLE_LIMIT)
_Static_assert(TOKEN_LIMIT <= UINT16_MAX, "tokens are kept in 16 bits");

static inline uint16_t token_of_work(const struct kernel *kernel) {
    if (kernel_is_copy(kernel)) {
        return (uint16_t)(TOKEN_FIRST_COPY + (kernel - copy_rows));
    }
    return (uint16_t)(kernel == &other_kernels ? TOKEN_OTHER_KERNELS : kernel->key.id);
}

static inline uint16_t token_of_region(const struct region *region) {
    return (uint16_t)(region ? TOKEN_FIRST_REGION + region->key.id : TOKEN_NO_REGION);
}

static inline bool token_is_kernel(unsigned token) {
    return token < TOKEN_FIRST_COPY;
}

static inline bool token_is_region(unsigned token) {
    return token >= TOKEN_FIRST_REGION;
}

/* COPY_KIND_COUNT for what is no copy. */
static inline enum copy_kind token_copy_kind(unsigned token) {
    bool is_copy = token >= TOKEN_FIRST_COPY && token < TOKEN_FIRST_WAIT;
    return is_copy ? (enum copy_kind)((token - TOKEN_FIRST_COPY) / 2) : COPY_KIND_COUNT;
}

#endif

/* Small numbers for what a step holds. A subject names one kernel or region. A token is a kernel, a
 * kind of copy or a kind of wait, for telling steps apart; kernels past the first few thousand
 * share tokens with earlier ones, which does that no harm and keeps the tables by token small. */
#ifndef STEPS_TOKENS_H
#define STEPS_TOKENS_H

#include "state/kernel.h"

#define SUBJECT_FIRST_FOLDED KERNEL_LIMIT
#define SUBJECT_NONE (SUBJECT_FIRST_FOLDED + FOLDED_ROW_COUNT)
#define SUBJECT_FIRST_REGION (SUBJECT_NONE + 1)
_Static_assert(SUBJECT_FIRST_REGION + REGION_TABLE_LIMIT <= UINT16_MAX, "subjects have 16 bits");

#define TOKEN_FIRST_COPY 2048
#define TOKEN_FIRST_WAIT (TOKEN_FIRST_COPY + 2 * COPY_KIND_COUNT)
#define TOKEN_COUNT (TOKEN_FIRST_WAIT + WAIT_KIND_COUNT)

/* SUBJECT_NONE for a copy, and for NULL. */
static inline uint16_t subject_of_kernel(const struct kernel *kernel) {
    if (!kernel || kernel_is_copy(kernel)) {
        return SUBJECT_NONE;
    }
    return (uint16_t)(kernel_is_folded(kernel) ? SUBJECT_FIRST_FOLDED + (kernel - folded_rows)
                                               : kernel->key.id);
}

static inline uint16_t subject_of_region(const struct region *region) {
    return (uint16_t)(region ? SUBJECT_FIRST_REGION + region->key.id : SUBJECT_NONE);
}

static inline bool subject_is_region(unsigned subject) {
    return subject >= SUBJECT_FIRST_REGION;
}

/* Each round through the tokens takes another odd stride. Otherwise a row of early kernels would
 * have the tokens of a later loop's, in the same order, and pass for one of its steps. */
static inline uint16_t token_of_work(const struct kernel *kernel) {
    if (kernel_is_copy(kernel)) {
        return (uint16_t)(TOKEN_FIRST_COPY + (kernel - copy_rows));
    }
    unsigned subject = subject_of_kernel(kernel);
    unsigned stride = 1 + 74 * (subject / TOKEN_FIRST_COPY);
    return (uint16_t)(subject * stride % TOKEN_FIRST_COPY);
}

static inline bool token_is_kernel(unsigned token) {
    return token < TOKEN_FIRST_COPY;
}

/* COPY_KIND_COUNT for what is no copy. */
static inline enum copy_kind token_copy_kind(unsigned token) {
    bool is_copy = token >= TOKEN_FIRST_COPY && token < TOKEN_FIRST_WAIT;
    return is_copy ? (enum copy_kind)((token - TOKEN_FIRST_COPY) / 2) : COPY_KIND_COUNT;
}

#endif

/* Short labels for kernels, whose full names run to thousands of characters. */
#ifndef REPORT_KERNEL_LABEL_H
#define REPORT_KERNEL_LABEL_H

#include "base/arena.h"

#define KERNEL_LABEL_MAX_COLUMNS 100

/* Replaces each name by a label that differs from all the others within `columns` (16 to 100).
 * The return type, parameters and namespaces go first, unless they are all that tells two kernels
 * apart. Then words are cut, each cut marked "...". A name stays as it is if `scratch` runs out. */
void kernel_labels(const char **names, size_t count, size_t columns, struct arena *scratch);

/* The label of a single name, of any length. */
const char *kernel_plain_name(const char *name, struct arena *scratch);

/* PyTorch's elementwise kernels name their operation last, in a functor or a lambda's function.
 * Gives that identifier within a plain name, or NULL. */
const char *kernel_operation(const char *plain, size_t *length);

#endif

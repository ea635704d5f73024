/* Which kernels are communication between GPUs, by their names. */
#ifndef PROFILE_COLLECTIVES_H
#define PROFILE_COLLECTIVES_H

#include <stdbool.h>

/* Whether the table knows the symbol, mangled or not. */
bool symbol_is_collective(const char *symbol);

/* Whether the symbol contains one of `parts`, which have commas between them. Case is ignored. */
bool symbol_contains_any(const char *symbol, const char *parts);

#endif

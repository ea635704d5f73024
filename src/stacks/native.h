/* The stacks of C, C++ and Fortran. These may change errno. */
#ifndef STACKS_NATIVE_H
#define STACKS_NATIVE_H

#include "stacks/places.h"

/* Blocks of a thread's stack that are known to be readable. */
struct stack_blocks {
    uintptr_t readable[16];
};

/* The calling thread's, without this library's frames; or NULL. Its places have no names yet. */
const struct stack *native_own_stack(struct stack_blocks *blocks);

/* Names the places that lack a name, from their files' symbol tables. It reads those files, so it
 * is for our own threads; demangling calls malloc, so that is for the collector alone. */
void native_name_places(bool demangles);

#endif

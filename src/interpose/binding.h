/* Which function a call to one of our exports would have reached without us. Any thread.
 *
 * RTLD_NEXT is not the answer: a Python extension's runtime is outside the global scope, and two
 * callers may each have their own. So the answer is found, and kept, per calling object. */
#ifndef INTERPOSE_BINDING_H
#define INTERPOSE_BINDING_H

#include "interpose/entry.h"

struct binding {
    uintptr_t start; /* the calling object's addresses */
    uintptr_t size;
    _Atomic(void *) real;
    _Atomic bool permanent; /* else it holds only while no library comes or goes */
    _Atomic bool guessed;
    _Atomic uint64_t generation;
    struct binding *next;
};

void *binding_find(const struct entry *entry, const void *caller);

/* NULL if nothing loaded defines the symbol. errno is kept. */
static inline void *binding_for(const struct entry *entry, const void *caller) {
    for (const struct binding *binding = LOAD(entry->state->bindings); binding;
         binding = binding->next) {
        if ((uintptr_t)caller - binding->start < binding->size && LOAD(binding->permanent)) {
            return LOAD(binding->real);
        }
    }
    return binding_find(entry, caller);
}

/* The definition after ours that the code at `caller` can see, or NULL. */
void *binding_in_scope(const char *symbol, const void *caller);

/* Whether the dynamic linker searches the object holding `caller` before this library. */
bool binding_precedes_us(const void *caller);

#endif

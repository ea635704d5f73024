/* Which function a call to one of our exports would have reached without us. Any thread.
 *
 * RTLD_NEXT is not the answer: a Python extension's runtime is outside the global scope, and two
 * callers may each have their own. So the answer is found, and kept, per calling object. */
#ifndef INTERPOSE_BINDING_H
#define INTERPOSE_BINDING_H

#include "interpose/entry.h"

/* How sure it is that the object at the return address made the call, and so meant this function.
 * One that ends by jumping to us leaves its own caller's address. */
enum binding_evidence {
    FOUND_ELSEWHERE,
    FOUND_IN_SCOPE,
    IMPORTED
};

struct binding {
    uintptr_t start; /* the calling object's addresses */
    uintptr_t size;
    _Atomic(void *) real;
    _Atomic(enum binding_evidence) evidence;
    _Atomic bool pinned;         /* the function stays loaded, and no other clue is needed */
    _Atomic uint64_t generation; /* of the objects, when it was found */
    _Atomic uint64_t epoch;      /* when a pinned one was last checked */
    struct binding *next;
};

/* Changes with the program's dlsym calls. A library may be loaded where an unloaded one was, with
 * another runtime. Asking the dynamic linker takes its lock, so a pinned binding is checked only
 * after a dlsym, which is how a program gets into a new library. It is odd while a binding may hold
 * its value; otherwise dlsym need not touch it. */
extern _Atomic uint64_t binding_epoch;
extern THREAD_LOCAL const void *binding_latest_caller;

void *binding_find(const struct entry *entry, const void *caller);

/* NULL if nothing loaded defines the symbol. errno is kept. */
static inline void *binding_for(const struct entry *entry, const void *caller) {
    for (const struct binding *binding = LOAD(entry->state->bindings); binding;
         binding = binding->next) {
        if ((uintptr_t)caller - binding->start < binding->size &&
            LOAD(binding->epoch) == LOAD(binding_epoch)) {
            if (entry->since == 0) {
                binding_latest_caller = caller;
            }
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

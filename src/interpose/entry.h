/* One wrapped symbol, as the look-ups see it. */
#ifndef INTERPOSE_ENTRY_H
#define INTERPOSE_ENTRY_H

#include "base/counter.h"
#include <stdbool.h>
#include <stddef.h>

/* A look-up can yield several functions for one symbol: the driver's export, the one behind
 * cuGetProcAddress, an inner driver's, another runtime's. Each needs a wrapper of its own. */
#define ENTRY_SLOTS 4

struct binding;

struct entry_state {
    _Atomic(void *) reals[ENTRY_SLOTS];
    _Atomic(struct binding *) bindings; /* for the exported function */
};

struct entry {
    const char *symbol;
    const char *name;
    int since;
    bool per_thread;
    void *slots[ENTRY_SLOTS];
    struct entry_state *state;
};

extern const struct entry *const entries[];
extern const size_t entry_count;

#define EXPORTED __attribute__((visibility("default")))

#endif

/* Hands out wrappers in place of the functions that a program looks up. Any thread. */
#ifndef INTERPOSE_LOOK_UP_H
#define INTERPOSE_LOOK_UP_H

#include "interpose/entry.h"

/* The entry with that whole symbol, or NULL. */
const struct entry *look_up_symbol(const char *symbol);

/* A wrapper that calls `real`; or `real` itself if it is ours already, or no slot is left. */
void *look_up_wrapper(const struct entry *entry, void *real);

/* Either cuGetProcAddress. */
struct look_up_call {
    const char *name;
    void **found;
    int version;
    uint64_t flags;
    bool has_status;
    const void *real;
};

bool look_up_before(struct look_up_call *call, const void *real, bool per_thread);
void look_up_after(struct look_up_call *call, int result);

#endif

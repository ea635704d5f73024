/* What the assembly half of dlsym calls. */
#ifndef INTERPOSE_DLSYM_H
#define INTERPOSE_DLSYM_H

#include "base/symbols.h"

/* Returned in two registers. If `next` is set, dlsym jumps there; else it returns `answer`. */
struct dlsym_route {
    void *answer;
    dlsym_function next;
};

struct dlsym_route dlsym_route(void *handle, const char *symbol, const void *caller);

#endif

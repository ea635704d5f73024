/* From the handle in a launch call to its kernel's row. Any thread. The driver reuses a handle's
 * value once its module, graph or context is gone, so those calls must be reported here. */
#ifndef STATE_HANDLES_H
#define STATE_HANDLES_H

#include "state/kernel.h"

enum handle_kind {
    HANDLE_FUNCTION, /* a CUfunction or a CUkernel */
    HANDLE_GRAPH,
    HANDLE_COPY,      /* one of copy_rows */
    HANDLE_HOST_STUB, /* what a runtime launch was given */
};

/* Rises whenever a handle that was launched may have come to mean something else. */
extern _Atomic uint32_t handles_generation;

/* Call it only for a launch that succeeded: then the handle is valid. Never NULL. */
struct kernel *handle_kernel(const void *handle, enum handle_kind kind);

/* The program got `handle` by asking for `name`, or from the handle `source`. */
void handle_named(const void *handle, const char *name);
void handle_derived(const void *handle, const void *source);

void handle_graph_built(const void *handle, uint64_t nodes, struct region *region);
void handle_graph_destroyed(const void *handle);
void handles_unloaded(void);

#endif

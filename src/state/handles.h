/* From the handle in a launch call to its kernel's row. Any thread. The driver reuses a handle's
 * value once its module, graph or context is gone, so those calls must be reported here. */
#ifndef STATE_HANDLES_H
#define STATE_HANDLES_H

#include "device/image.h"
#include "state/graph.h"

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

/* A valid function's symbol, to be copied at once. Never NULL. */
const char *handle_symbol(const void *function);

/* A hash of 0 forgets the module, or library. */
void handle_module_loaded(const void *module, struct image_id image);

/* The program got `handle` by asking a module for `name`, or from the handle `source`. */
void handle_named(const void *handle, const char *name, const void *module);
void handle_derived(const void *handle, const void *source);

void handle_graph_read(const void *handle, const struct graph *graph);
/* NULL unless the graph has a row of its own. The handle need not be valid. */
const struct kernel *handle_graph_row(const void *handle);
bool handles_saw_graphs(void);
/* Counts an update, and returns how many there have been since its content last changed. */
uint32_t handle_graph_updated(const void *handle);
void handle_graph_destroyed(const void *handle);
void handles_unloaded(void);

#endif

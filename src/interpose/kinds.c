#include "interpose/kinds.h"

#include "calls/region.h"
#include "device/capture.h"
#include <errno.h>

/* Counted before it begins, so that no launch can slip in unchecked. */
bool capture_before(struct capture_call *call, const void *real, bool per_thread) {
    (void)real;
    (void)per_thread;
    if (call->begins) {
        capture_opened();
    }
    return true;
}

void capture_after(struct capture_call *call, int result) {
    bool ended = result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
                 result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    if (call->begins ? result != CUDA_SUCCESS : ended) {
        capture_closed();
    }
}

void retain_after(struct retain_call *call, int result) {
    if (result == CUDA_SUCCESS) {
        teardown_primary_retained(call->device, *call->context);
    }
}

/* Before the call, since another thread may be given a stream's handle the moment it returns. */
bool rebinding_before(struct rebinding_call *call, const void *real, bool per_thread) {
    (void)real;
    (void)per_thread;
    if (call->destroyed) {
        stream_destroyed(call->destroyed);
    }
    return !call->destroyed;
}

void rebinding_after(struct rebinding_call *call, int result) {
    if (this_thread.state) {
        streams_context_changed(&this_thread.state->streams,
                                result == CUDA_SUCCESS ? call->context : NULL);
    }
}

void building_after(struct building_call *call, int result) {
    size_t nodes = 0;
    int saved_errno = errno;
    if (result == CUDA_SUCCESS && DRIVER(graph_nodes, call->graph, NULL, &nodes) == CUDA_SUCCESS) {
        handle_graph_built(*call->made, nodes, region_for_launch(this_thread.state));
    }
    errno = saved_errno;
}

bool find_driver(const void *call, const void *real, bool per_thread) {
    (void)call;
    (void)per_thread;
    int saved_errno = errno;
    driver_require(real);
    errno = saved_errno;
    return true;
}

void naming_after(struct naming_call *call, int result) {
    const void *handle;
    if (result != CUDA_SUCCESS) {
        return;
    }
    memcpy(&handle, call->made, sizeof handle);
    if (call->name) {
        handle_named(handle, call->name);
    } else {
        handle_derived(handle, call->source);
    }
}

/* Before the call, since another thread may be given the same value the moment it returns. */
bool unload_before(struct unload_call *call, const void *real, bool per_thread) {
    (void)real;
    (void)per_thread;
    if (call->graph) {
        handle_graph_destroyed(call->graph);
    } else {
        handles_unloaded();
    }
    return !call->graph;
}

/* And after it, in case a launch has named the old function again meanwhile. */
void unload_after(struct unload_call *call, int result) {
    (void)call;
    (void)result;
    handles_unloaded();
}

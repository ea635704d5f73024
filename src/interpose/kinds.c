#include "interpose/kinds.h"

#include "device/capture.h"
#include <errno.h>

/* Counted before it begins, so that no launch can slip in unchecked. */
bool capture_before(struct capture_call *call, const void *real, bool per_thread) {
    (void)real;
    (void)per_thread;
    if (call->begins) {
        capture_opened(call->for_graphics);
    }
    return true;
}

void capture_after(struct capture_call *call, int result) {
    bool ended = result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
                 result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    if (call->begins ? result != CUDA_SUCCESS : ended) {
        capture_closed(call->for_graphics);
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

static void find_driver(const void *real) {
    int saved_errno = errno;
    driver_require(real);
    errno = saved_errno;
}

static void start_time(struct setup_time *time, enum wait_kind kind, const void *real) {
    time->wait.kind = kind;
    time->running = wait_wanted() && wait_before(&time->wait, real, false);
}

/* Returns whether the call succeeded. */
static bool stop_time(struct setup_time *time, int result) {
    if (time->running) {
        wait_after(&time->wait, result);
    }
    return result == CUDA_SUCCESS;
}

static const void *handle_at(const void *place) {
    const void *handle;
    memcpy(&handle, place, sizeof handle);
    return handle;
}

bool building_before(struct building_call *call, const void *real, bool per_thread) {
    (void)per_thread;
    find_driver(real);
    start_time(&call->time, WAIT_GRAPH, real);
    return true;
}

void building_after(struct building_call *call, int result) {
    if (!stop_time(&call->time, result)) {
        return;
    }
    if (call->updated) {
        graph_updated(call->updated, call->graph);
    } else {
        graph_instantiated(*call->made, call->graph);
    }
}

bool loading_before(struct loading_call *call, const void *real, bool per_thread) {
    (void)per_thread;
    start_time(&call->time, WAIT_LOAD, real);
    return true;
}

void loading_after(struct loading_call *call, int result) {
    if (stop_time(&call->time, result)) {
        handle_module_loaded(handle_at(call->made), call->path ? image_identify_file(call->path)
                                                               : image_identify(call->image));
    }
}

bool naming_before(struct naming_call *call, const void *real, bool per_thread) {
    (void)per_thread;
    find_driver(real);
    if (call->loads) {
        start_time(&call->time, WAIT_LOAD, real);
    }
    return true;
}

void naming_after(struct naming_call *call, int result) {
    if (!stop_time(&call->time, result)) {
        return;
    }
    if (call->name) {
        handle_named(handle_at(call->made), call->name, call->source);
    } else {
        handle_derived(handle_at(call->made), call->source);
    }
}

/* Before the call, since another thread may be given the same value the moment it returns. */
bool unload_before(struct unload_call *call, const void *real, bool per_thread) {
    (void)real;
    (void)per_thread;
    if (call->graph) {
        handle_graph_destroyed(call->graph);
    } else {
        handle_module_loaded(call->module, (struct image_id){0});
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

/* Tells the simulated CUPTI of calls and work. */
#include "driver.h"

static const struct gpusim_observer *observer;

EXPORT void gpusim_observe(const struct gpusim_observer *new_observer) {
    driver_lock();
    observer = new_observer;
    driver_unlock();
}

void observe_call(int call) {
    if (observer) {
        observer->call_begins(calls[call].symbol);
    }
}

void observe_work(CUstream stream, const struct work *work, uint64_t end_ns, bool in_graph) {
    size_t bytes = transfer_bytes(&work->transfer);
    if (!observer || (!work->symbol && bytes == 0)) {
        return;
    }
    observer->work_queued(&(struct gpusim_work){
        .kernel = work->symbol ? work->symbol->name : NULL,
        .is_fill = work->type == CU_GRAPH_NODE_TYPE_MEMSET,
        .is_peer_copy = bytes > 0 && direction_of(&work->transfer) == DIRECTION_PEER,
        .in_graph = in_graph,
        .device = stream->object.context->device,
        .stream = stream->object.id,
        .bytes = bytes,
        .start_ns = end_ns - work->gpu_ns,
        .end_ns = end_ns > stream->object.context->fault_ns ? NEVER : end_ns,
    });
}

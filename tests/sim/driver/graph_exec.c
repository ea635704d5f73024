/* Executable graphs. One runs as a single piece of work, as long as its longest path. */
#include "driver.h"

struct step {
    uint64_t node_id;
    struct node_set dependencies;
    struct work work;
    uint64_t end_ns; /* in the launch being worked out */
};

struct CUgraphExec_st {
    struct object object;
    struct step *steps;
    size_t count;
};

static void clean_exec(void *handle) {
    CUgraphExec exec = handle;
    for (size_t i = 0; i < exec->count; i++) {
        node_set_clear(&exec->steps[i].dependencies);
    }
    free(exec->steps);
}

CUresult sim_cuGraphInstantiateWithFlags(CUgraphExec *result, CUgraph graph,
                                         unsigned long long flags) {
    REQUIRE(result && !(flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD));
    TRY(object_check(graph, KIND_GRAPH));
    CUgraphExec exec = object_new(KIND_EXEC, sizeof *exec, context_current(), clean_exec);
    exec->count = graph->count;
    exec->steps = allocate(graph->count * sizeof *exec->steps);
    for (size_t i = 0; i < graph->count; i++) {
        exec->steps[i].node_id = graph->nodes[i]->object.id;
        exec->steps[i].work = graph->nodes[i]->work;
        node_set_merge(&exec->steps[i].dependencies, &graph->nodes[i]->dependencies);
    }
    *result = exec;
    return CUDA_SUCCESS;
}

CUresult sim_cuGraphInstantiate_v2(CUgraphExec *exec, CUgraph graph, CUgraphNode *bad_node,
                                   char *log, size_t log_bytes) {
    if (bad_node) {
        *bad_node = NULL;
    }
    if (log && log_bytes > 0) {
        *log = '\0';
    }
    return sim_cuGraphInstantiateWithFlags(exec, graph, 0);
}

CUresult sim_cuGraphExecDestroy(CUgraphExec exec) {
    TRY(object_check(exec, KIND_EXEC));
    object_destroy(exec);
    return CUDA_SUCCESS;
}

static CUresult replace_work(CUgraphExec exec, CUgraphNode node, const struct work *work) {
    TRY(object_check(exec, KIND_EXEC));
    TRY(object_check(node, KIND_NODE));
    REQUIRE(node->position < exec->count);
    struct step *step = &exec->steps[node->position];
    REQUIRE(step->node_id == node->object.id && step->work.type == work->type);
    step->work = *work;
    return CUDA_SUCCESS;
}

CUresult sim_cuGraphExecKernelNodeSetParams_v2(CUgraphExec exec, CUgraphNode node,
                                               const CUDA_KERNEL_NODE_PARAMS_v2 *parameters) {
    struct work work;
    TRY(kernel_node_work(&work, parameters));
    return replace_work(exec, node, &work);
}

CUresult sim_cuGraphExecKernelNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                            const CUDA_KERNEL_NODE_PARAMS_v1 *parameters) {
    REQUIRE(parameters);
    CUDA_KERNEL_NODE_PARAMS_v2 upgraded = kernel_node_upgrade(parameters);
    return sim_cuGraphExecKernelNodeSetParams_v2(exec, node, &upgraded);
}

CUresult sim_cuGraphExecMemcpyNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                            const CUDA_MEMCPY3D *copy, CUcontext context) {
    struct work work;
    TRY(copy_node_work(&work, copy, context));
    return replace_work(exec, node, &work);
}

/* Gives the step its end, and returns whether it faults. */
static bool run_step(CUgraphExec exec, struct step *step, uint64_t start_ns) {
    for (size_t i = 0; i < step->dependencies.count; i++) {
        start_ns = later(start_ns, exec->steps[step->dependencies.items[i]].end_ns);
    }
    step->end_ns = after(start_ns, step->work.gpu_ns);
    CUevent event = referent(step->work.event);
    if (event && step->work.type == CU_GRAPH_NODE_TYPE_EVENT_RECORD) {
        event_stamp(event, start_ns);
    } else if (event) {
        step->end_ns = later(start_ns, event->time_ns);
    }
    /* The memory may have been freed since the node was made. */
    return step->work.faults || transfer_move(&step->work.transfer) != CUDA_SUCCESS;
}

CUresult exec_run(CUgraphExec exec, CUstream stream, uint64_t start_ns, uint64_t *gpu_ns) {
    TRY(object_check(exec, KIND_EXEC));
    uint64_t end_ns = start_ns;
    uint64_t fault_ns = NEVER;
    for (size_t i = 0; i < exec->count; i++) {
        if (run_step(exec, &exec->steps[i], start_ns)) {
            fault_ns = earlier(fault_ns, exec->steps[i].end_ns);
        }
        observe_work(stream, &exec->steps[i].work, exec->steps[i].end_ns, true);
        end_ns = later(end_ns, exec->steps[i].end_ns);
    }
    *gpu_ns = stream_run(stream, start_ns, earlier(end_ns, fault_ns) - start_ns, fault_ns != NEVER);
    return CUDA_SUCCESS;
}

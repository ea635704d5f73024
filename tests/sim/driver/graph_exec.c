/* Executable graphs. One runs as a single piece of work, as long as its longest path. */
#include "driver.h"

struct step {
    uint64_t node_id;
    struct node_set dependencies;
    struct work work;
    CUgraphExec child;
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
        if (exec->steps[i].child) {
            object_destroy(exec->steps[i].child);
        }
    }
    free(exec->steps);
}

static void make_steps(CUgraphExec exec, CUgraph graph) {
    exec->count = graph->count;
    exec->steps = allocate(graph->count * sizeof *exec->steps);
    for (size_t i = 0; i < graph->count; i++) {
        struct step *step = &exec->steps[i];
        step->node_id = graph->nodes[i]->object.id;
        step->work = graph->nodes[i]->work;
        node_set_merge(&step->dependencies, &graph->nodes[i]->dependencies);
        if (step->work.child) {
            step->child = object_new(KIND_EXEC, sizeof *exec, NULL, clean_exec);
            make_steps(step->child, step->work.child);
        }
    }
}

CUresult sim_cuGraphInstantiateWithFlags(CUgraphExec *result, CUgraph graph,
                                         unsigned long long flags) {
    REQUIRE(result && !(flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD));
    TRY(object_check(graph, KIND_GRAPH));
    CUgraphExec exec = object_new(KIND_EXEC, sizeof *exec, context_current(), clean_exec);
    make_steps(exec, graph);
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

CUresult sim_cuGraphUpload(CUgraphExec exec, CUstream stream) {
    TRY(object_check(exec, KIND_EXEC));
    return stream_resolve_for_work(&stream);
}

CUresult sim_cuGraphExecUpdate(CUgraphExec exec, CUgraph graph, CUgraphNode *bad_node,
                               CUgraphExecUpdateResult *outcome) {
    REQUIRE(bad_node && outcome);
    TRY(object_check(exec, KIND_EXEC));
    TRY(object_check(graph, KIND_GRAPH));
    bool alike = exec->count == graph->count;
    for (size_t i = 0; alike && i < graph->count; i++) {
        alike = exec->steps[i].work.type == graph->nodes[i]->work.type &&
                exec->steps[i].dependencies.count == graph->nodes[i]->dependencies.count;
    }
    *bad_node = NULL;
    *outcome = alike ? CU_GRAPH_EXEC_UPDATE_SUCCESS : CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
    if (!alike) {
        return CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
    }
    clean_exec(exec);
    make_steps(exec, graph);
    return CUDA_SUCCESS;
}

CUresult sim_cuGraphExecUpdate_v2(CUgraphExec exec, CUgraph graph,
                                  CUgraphExecUpdateResultInfo *outcome) {
    REQUIRE(outcome);
    outcome->errorFromNode = NULL;
    return sim_cuGraphExecUpdate(exec, graph, &outcome->errorNode, &outcome->result);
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

/* Returns when the last of them ends. */
static uint64_t run_steps(CUgraphExec exec, CUstream stream, uint64_t start_ns,
                          uint64_t *fault_ns) {
    uint64_t end_ns = start_ns;
    for (struct step *step = exec->steps; step < exec->steps + exec->count; step++) {
        if (run_step(exec, step, start_ns)) {
            *fault_ns = earlier(*fault_ns, step->end_ns);
        }
        if (step->child) {
            step->end_ns = run_steps(step->child, stream, step->end_ns, fault_ns);
        }
        observe_work(stream, &step->work, step->end_ns, true);
        end_ns = later(end_ns, step->end_ns);
    }
    return end_ns;
}

CUresult exec_run(CUgraphExec exec, CUstream stream, uint64_t start_ns, uint64_t *gpu_ns) {
    TRY(object_check(exec, KIND_EXEC));
    uint64_t fault_ns = NEVER;
    uint64_t end_ns = run_steps(exec, stream, start_ns, &fault_ns);
    *gpu_ns = stream_run(stream, start_ns, earlier(end_ns, fault_ns) - start_ns, fault_ns != NEVER);
    return CUDA_SUCCESS;
}

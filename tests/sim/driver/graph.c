/* Graphs and their nodes. */
#include "driver.h"

void node_set_add(struct node_set *set, size_t position) {
    for (size_t i = 0; i < set->count; i++) {
        if (set->items[i] == position) {
            return;
        }
    }
    set->items = reallocate(set->items, (set->count + 1) * sizeof *set->items);
    set->items[set->count++] = position;
}

void node_set_merge(struct node_set *set, const struct node_set *more) {
    for (size_t i = 0; i < more->count; i++) {
        node_set_add(set, more->items[i]);
    }
}

void node_set_clear(struct node_set *set) {
    free(set->items);
    *set = (struct node_set){0};
}

CUresult node_set_from_handles(struct node_set *set, CUgraph graph, const CUgraphNode *nodes,
                               size_t count) {
    TRY(object_check(graph, KIND_GRAPH));
    REQUIRE(nodes || count == 0);
    for (size_t i = 0; i < count; i++) {
        TRY(object_check(nodes[i], KIND_NODE));
        REQUIRE(nodes[i]->graph == graph);
    }
    for (size_t i = 0; i < count; i++) {
        node_set_add(set, nodes[i]->position);
    }
    return CUDA_SUCCESS;
}

void graph_clear(CUgraph graph) {
    for (size_t i = 0; i < graph->count; i++) {
        if (graph->nodes[i]->work.child) {
            object_destroy(graph->nodes[i]->work.child);
        }
        node_set_clear(&graph->nodes[i]->dependencies);
        object_destroy(graph->nodes[i]);
    }
    graph->count = 0;
}

static void clean_graph(void *handle) {
    CUgraph graph = handle;
    graph_clear(graph);
    free(graph->nodes);
}

CUgraph graph_new(void) {
    return object_new(KIND_GRAPH, sizeof(struct CUgraph_st), NULL, clean_graph);
}

CUgraphNode graph_add(CUgraph graph, struct node_set *dependencies, const struct work *work) {
    if (graph->count == graph->capacity) {
        graph->capacity = 2 * graph->capacity + 8;
        graph->nodes = reallocate(graph->nodes, graph->capacity * sizeof(CUgraphNode));
    }
    CUgraphNode node = object_new(KIND_NODE, sizeof *node, NULL, NULL);
    node->graph = graph;
    node->position = graph->count;
    node->dependencies = *dependencies;
    node->work = *work;
    *dependencies = (struct node_set){0};
    graph->nodes[graph->count++] = node;
    return node;
}

CUDA_KERNEL_NODE_PARAMS_v2 kernel_node_upgrade(const CUDA_KERNEL_NODE_PARAMS_v1 *parameters) {
    /* The second version only adds fields at the end. */
    CUDA_KERNEL_NODE_PARAMS_v2 upgraded = {0};
    memcpy(&upgraded, parameters, sizeof *parameters);
    return upgraded;
}

CUresult kernel_node_work(struct work *work, const CUDA_KERNEL_NODE_PARAMS_v2 *parameters) {
    REQUIRE(parameters);
    CUfunction handle = parameters->func ? parameters->func : (CUfunction)parameters->kern;
    CUcontext context = context_current();
    if (object_is(handle, KIND_FUNCTION)) {
        context = ((struct function *)handle)->object.context;
    } else if (!parameters->func && parameters->ctx) {
        context = parameters->ctx;
        TRY(object_check(context, KIND_CONTEXT));
    }
    TRY(context_check(context));
    struct function *function;
    TRY(function_resolve(handle, context, &function));
    CUlaunchConfig shape = {.gridDimX = parameters->gridDimX,
                            .gridDimY = parameters->gridDimY,
                            .gridDimZ = parameters->gridDimZ,
                            .blockDimX = parameters->blockDimX,
                            .blockDimY = parameters->blockDimY,
                            .blockDimZ = parameters->blockDimZ};
    return kernel_work(work, function, &shape, parameters->kernelParams, parameters->extra);
}

CUresult copy_node_work(struct work *work, const CUDA_MEMCPY3D *copy, CUcontext context) {
    REQUIRE(copy);
    TRY(object_check(context, KIND_CONTEXT));
    struct transfer transfer;
    TRY(transfer_of_3d(&transfer, copy));
    return transfer_work(work, transfer);
}

CUresult sim_cuGraphCreate(CUgraph *graph, unsigned flags) {
    REQUIRE(graph && flags == 0);
    *graph = graph_new();
    return CUDA_SUCCESS;
}

CUresult sim_cuGraphDestroy(CUgraph graph) {
    TRY(object_check(graph, KIND_GRAPH));
    object_destroy(graph);
    return CUDA_SUCCESS;
}

static CUresult add(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                    const struct work *work) {
    REQUIRE(node);
    struct node_set set = {0};
    TRY(node_set_from_handles(&set, graph, dependencies, count));
    *node = graph_add(graph, &set, work);
    return CUDA_SUCCESS;
}

CUresult sim_cuGraphAddEmptyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                                 size_t count) {
    return add(node, graph, dependencies, count, &(struct work){.type = CU_GRAPH_NODE_TYPE_EMPTY});
}

CUresult sim_cuGraphAddKernelNode_v2(CUgraphNode *node, CUgraph graph,
                                     const CUgraphNode *dependencies, size_t count,
                                     const CUDA_KERNEL_NODE_PARAMS_v2 *parameters) {
    struct work work;
    TRY(kernel_node_work(&work, parameters));
    return add(node, graph, dependencies, count, &work);
}

CUresult sim_cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                                  size_t count, const CUDA_KERNEL_NODE_PARAMS_v1 *parameters) {
    REQUIRE(parameters);
    CUDA_KERNEL_NODE_PARAMS_v2 upgraded = kernel_node_upgrade(parameters);
    return sim_cuGraphAddKernelNode_v2(node, graph, dependencies, count, &upgraded);
}

CUresult sim_cuGraphAddMemcpyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                                  size_t count, const CUDA_MEMCPY3D *copy, CUcontext context) {
    struct work work;
    TRY(copy_node_work(&work, copy, context));
    return add(node, graph, dependencies, count, &work);
}

CUresult sim_cuGraphAddEventRecordNode(CUgraphNode *node, CUgraph graph,
                                       const CUgraphNode *dependencies, size_t count,
                                       CUevent event) {
    TRY(object_check(event, KIND_EVENT));
    struct work work = {.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD, .event = reference_to(event)};
    return add(node, graph, dependencies, count, &work);
}

CUresult sim_cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
    REQUIRE(count);
    TRY(object_check(graph, KIND_GRAPH));
    for (size_t i = 0; nodes && i < *count; i++) {
        nodes[i] = i < graph->count ? graph->nodes[i] : NULL;
    }
    *count = nodes ? earlier(*count, graph->count) : graph->count;
    return CUDA_SUCCESS;
}

CUresult sim_cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type) {
    REQUIRE(type);
    TRY(object_check(node, KIND_NODE));
    *type = node->work.type;
    return CUDA_SUCCESS;
}

CUresult sim_cuGraphKernelNodeGetParams_v2(CUgraphNode node,
                                           CUDA_KERNEL_NODE_PARAMS_v2 *parameters) {
    TRY(object_check(node, KIND_NODE));
    const struct work *work = &node->work;
    REQUIRE(parameters && work->type == CU_GRAPH_NODE_TYPE_KERNEL);
    *parameters = (CUDA_KERNEL_NODE_PARAMS_v2){.func = work->function,
                                               .gridDimX = work->grid[0],
                                               .gridDimY = work->grid[1],
                                               .gridDimZ = work->grid[2],
                                               .blockDimX = work->block[0],
                                               .blockDimY = work->block[1],
                                               .blockDimZ = work->block[2]};
    return CUDA_SUCCESS;
}

CUresult sim_cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v1 *parameters) {
    CUDA_KERNEL_NODE_PARAMS_v2 all;
    REQUIRE(parameters);
    TRY(sim_cuGraphKernelNodeGetParams_v2(node, &all));
    memcpy(parameters, &all, sizeof *parameters);
    return CUDA_SUCCESS;
}

static CUgraph graph_clone(CUgraph graph) {
    CUgraph clone = graph_new();
    for (size_t i = 0; i < graph->count; i++) {
        struct node_set dependencies = {0};
        node_set_merge(&dependencies, &graph->nodes[i]->dependencies);
        struct work work = graph->nodes[i]->work;
        work.child = work.child ? graph_clone(work.child) : NULL;
        graph_add(clone, &dependencies, &work);
    }
    return clone;
}

CUresult sim_cuGraphAddChildGraphNode(CUgraphNode *node, CUgraph graph,
                                      const CUgraphNode *dependencies, size_t count,
                                      CUgraph child) {
    TRY(object_check(child, KIND_GRAPH));
    REQUIRE(child != graph);
    TRY(add(node, graph, dependencies, count, &(struct work){.type = CU_GRAPH_NODE_TYPE_GRAPH}));
    (*node)->work.child = graph_clone(child);
    return CUDA_SUCCESS;
}

CUresult sim_cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph *child) {
    TRY(object_check(node, KIND_NODE));
    REQUIRE(child && node->work.child);
    *child = node->work.child;
    return CUDA_SUCCESS;
}

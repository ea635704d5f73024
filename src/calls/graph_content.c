#include "calls/graph_content.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/hooks.h"
#include "base/sort.h"
#include "calls/region.h"
#include "state/admission.h"
#include "state/handles.h"
#include <errno.h>

/* Of a graph with more, the rest is only counted. */
#define NODE_LIMIT 65536
#define NESTING_LIMIT 8
#define CAPTURED_LIMIT 32768
#define FUNCTION_CACHE 256

/* The latest captured launches. A node's handle is reused, so its latest entry is the one. */
static struct arena captured_memory = {.quota_bytes = MIB};
static _Atomic(struct captured *) captured;
static counter captured_count;
struct captured {
    _Atomic(CUgraphNode) node;
    _Atomic(struct region *) region;
};

/* CUDA_KERNEL_NODE_PARAMS_v2, which older headers lack. The first version ends before `kernel`. */
struct kernel_parameters {
    CUfunction function;
    unsigned grid[3], block[3], shared_bytes;
    void **arguments, **extra;
    const void *kernel;
    CUcontext context;
};
#if CUDA_VERSION >= 12000
_Static_assert(sizeof(struct kernel_parameters) == sizeof(CUDA_KERNEL_NODE_PARAMS_v2),
               "the layout of cuda.h");
#endif

struct node {
    CUgraphNode handle;
    struct graph_part *part;
    struct region *region;
    uint64_t captured_as; /* its number among the captured launches; 0 if it is not among them */
    struct node *next;
};

struct reading {
    struct arena memory;
    struct graph graph;
    struct node *nodes; /* those with a part */
    struct known_function {
        const void *handle;
        struct graph_part *part;
        uint64_t hash;
    } * functions;
};

void graph_launch_captured(CUstream stream) {
    if (LOAD(regions.ids_used) == 0) {
        return;
    }
    int saved_errno = errno;
    struct captured *log = LOAD(captured);
    if (!log) {
        atomic_compare_exchange_strong(&captured, &log,
                                       arena_alloc(&captured_memory, CAPTURED_LIMIT * sizeof *log));
        log = LOAD(captured);
    }
    /* The next node will depend on the one that was just added, and on no other. */
    CUstreamCaptureStatus status;
    const CUgraphNode *last = NULL;
    size_t count = 0;
    if (log && DRIVER(capture_info, stream, &status, NULL, NULL, &last, &count) == CUDA_SUCCESS &&
        count == 1) {
        struct captured *entry = &log[atomic_fetch_add(&captured_count, 1) % CAPTURED_LIMIT];
        STORE(entry->region, region_for_launch(this_thread.state));
        STORE(entry->node, *last);
    }
    errno = saved_errno;
}

static uint64_t mix(uint64_t value) {
    const uint64_t odd = 0x9e3779b97f4a7c15;
    value = (value ^ value >> 31) * odd;
    value = (value ^ value >> 29) * odd;
    return value ^ value >> 32;
}

/* NULL past the limit. */
static struct graph_part *part_for(struct graph *graph, const char *symbol) {
    struct kernel *kernel = kernel_in_graphs(symbol);
    bool is_folded = kernel_is_folded_in_graphs(kernel);
    graph->holds_collective |= LOAD(kernel->is_collective);
    for (struct graph_part *part = graph->parts; part < graph->parts + graph->part_count; part++) {
        if (part->kernel == kernel && (!is_folded || strcmp(part->symbol, symbol) == 0)) {
            return part;
        }
    }
    if (graph->part_count == GRAPH_PART_LIMIT) {
        return NULL;
    }
    graph->family += admission_family(symbol);
    graph->parts[graph->part_count] =
        (struct graph_part){.kernel = kernel, .symbol = is_folded ? symbol : NULL};
    return &graph->parts[graph->part_count++];
}

static void read_kernel_node(struct reading *reading, CUgraphNode handle) {
    struct kernel_parameters launch = {0};
    if (DRIVER(node_kernel, handle, &launch) != CUDA_SUCCESS) {
        return;
    }
    const void *function = launch.function ? launch.function : launch.kernel;
    struct known_function *known = &reading->functions[mix((uintptr_t)function) % FUNCTION_CACHE];
    if (known->handle != function) {
        const char *symbol = handle_symbol(function);
        *known = (struct known_function){function, part_for(&reading->graph, symbol),
                                         mix(hash_text(HASH_START, symbol))};
    }
    reading->graph.content += known->hash;
    reading->graph.kernel_nodes++;
    struct node *node = known->part ? arena_alloc(&reading->memory, sizeof *node) : NULL;
    if (node) {
        *node = (struct node){.handle = handle, .part = known->part, .next = reading->nodes};
        reading->nodes = node;
        node->part->function = function;
        node->part->nodes++;
        node->part->threads += (uint64_t)launch.grid[0] * launch.grid[1] * launch.grid[2] *
                               launch.block[0] * launch.block[1] * launch.block[2];
    }
}

/* The content is a sum, since the driver lists the nodes in no stated order. */
static bool read_nodes(struct reading *reading, CUgraph graph, int depth) {
    size_t count = 0;
    if (DRIVER(graph_nodes, graph, NULL, &count) != CUDA_SUCCESS) {
        return false;
    }
    reading->graph.nodes += (uint32_t)count;
    count = lesser(count, NODE_LIMIT);
    CUgraphNode *nodes = count ? arena_alloc(&reading->memory, count * sizeof(CUgraphNode)) : NULL;
    if (count && (!nodes || DRIVER(graph_nodes, graph, nodes, &count) != CUDA_SUCCESS)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
        CUgraph child = NULL;
        DRIVER(node_type, nodes[i], &type);
        reading->graph.content += mix((uint64_t)type + 1);
        if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
            read_kernel_node(reading, nodes[i]);
        } else if (type == CU_GRAPH_NODE_TYPE_GRAPH && depth < NESTING_LIMIT &&
                   DRIVER(node_graph, nodes[i], &child) == CUDA_SUCCESS) {
            read_nodes(reading, child, depth + 1);
        }
    }
    return true;
}

static bool has_lower_handle(const void *a, const void *b) {
    return (uintptr_t)((const struct node *)a)->handle <
           (uintptr_t)((const struct node *)b)->handle;
}

static bool comes_first_in_parts(const void *left, const void *right) {
    const struct node *a = left;
    const struct node *b = right;
    return a->part != b->part ? a->part < b->part : a->captured_as < b->captured_as;
}

static struct node *find_node(struct node **sorted, size_t count, CUgraphNode handle) {
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if ((uintptr_t)sorted[middle]->handle < (uintptr_t)handle) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < count && sorted[low]->handle == handle ? sorted[low] : NULL;
}

/* Returns whether any node was captured in a region. */
static bool find_regions(struct node **nodes, size_t count) {
    const struct captured *log = LOAD(captured);
    uint64_t newest = LOAD(captured_count);
    bool any = false;
    sort_pointers(nodes, count, has_lower_handle);
    size_t left = count;
    for (uint64_t number = newest; left > 0 && number > excess(newest, CAPTURED_LIMIT); number--) {
        const struct captured *entry = &log[(number - 1) % CAPTURED_LIMIT];
        struct node *node = find_node(nodes, count, LOAD(entry->node));
        if (node && !node->captured_as) {
            node->captured_as = number;
            node->region = LOAD(entry->region);
            any = any || node->region;
            left--;
        }
    }
    return any;
}

/* A region's id is greater than its parent's. */
static struct region *common_region(struct region *a, struct region *b) {
    while (a && b && a != b) {
        struct region **deeper = a->key.id > b->key.id ? &a : &b;
        *deeper = (struct region *)(*deeper)->key.first;
    }
    return a == b ? a : NULL;
}

static uint64_t hash_path(const struct region *region) {
    return region ? mix(hash_text(hash_path(region->key.first), region->key.text)) : 0;
}

static void read_regions(struct reading *reading) {
    struct graph *graph = &reading->graph;
    struct node **nodes = LOAD(captured) && reading->nodes
                              ? arena_alloc(&reading->memory, graph->kernel_nodes * sizeof(void *))
                              : NULL;
    size_t count = 0;
    for (struct node *node = reading->nodes; nodes && node; node = node->next) {
        nodes[count++] = node;
    }
    if (!nodes || !find_regions(nodes, count)) {
        return;
    }
    sort_pointers(nodes, count, comes_first_in_parts);
    /* Only CUPTI can tell a node's time. */
    if (settings.backend == BACKEND_CUPTI) {
        graph->regions = arena_alloc(&reading->memory, graph->kernel_nodes * sizeof(uint16_t));
    }
    graph->region = nodes[0]->region;
    for (size_t i = count; i-- > 0;) {
        struct region *region = nodes[i]->region;
        graph->region = common_region(graph->region, region);
        graph->content += hash_path(region);
        nodes[i]->part->first = (uint32_t)i;
        if (graph->regions && region) {
            graph->regions[i] = (uint16_t)(region->key.id + 1);
        }
    }
}

static void put_largest_parts_first(struct graph *graph) {
    for (uint32_t place = 0; place < GRAPH_LARGEST_PARTS; place++) {
        for (uint32_t i = place + 1; i < graph->part_count; i++) {
            if (graph->parts[i].threads > graph->parts[place].threads) {
                struct graph_part larger = graph->parts[i];
                graph->parts[i] = graph->parts[place];
                graph->parts[place] = larger;
            }
        }
    }
}

static void read_graph(CUgraphExec executable, CUgraph graph) {
    int saved_errno = errno;
    uint64_t began_ns = clock_now_ns();
    struct reading reading = {.memory.quota_bytes = 4 * MIB,
                              .graph.region = region_for_launch(this_thread.state)};
    reading.graph.parts =
        arena_alloc(&reading.memory, GRAPH_PART_LIMIT * sizeof(struct graph_part));
    reading.functions = arena_alloc(&reading.memory, FUNCTION_CACHE * sizeof *reading.functions);
    if (reading.graph.parts && reading.functions && read_nodes(&reading, graph, 0)) {
        read_regions(&reading);
        put_largest_parts_first(&reading.graph);
        handle_graph_read(executable, &reading.graph);
    }
    arena_release(&reading.memory);
    if (this_thread.state) {
        counter_add_own(&this_thread.state->overhead_ns, excess(clock_now_ns(), began_ns));
    }
    errno = saved_errno;
}

void graph_instantiated(CUgraphExec executable, CUgraph graph) {
    handle_graph_destroyed(executable); /* the handle's last graph may have gone with its context */
    read_graph(executable, graph);
}

/* An update may change kernels, but most change only their arguments, some at every step. So a
 * graph that keeps its content is read less and less often. */
void graph_updated(CUgraphExec executable, CUgraph graph) {
    uint32_t updates = handle_graph_updated(executable);
    if ((updates & (updates - 1)) == 0) {
        read_graph(executable, graph);
    }
}

static void reset_after_fork(void) {
    STORE(captured, NULL);
    STORE(captured_count, 0);
    arena_release(&captured_memory);
}
AFTER_FORK(reset_after_fork);

/* What is in a graph. Graphs with the same content share a row. Any thread. */
#ifndef STATE_GRAPH_H
#define STATE_GRAPH_H

#include "state/kernel.h"

#define GRAPH_PART_LIMIT 512
/* So many come first, by their threads, and are kept where there is no room for all. */
#define GRAPH_LARGEST_PARTS 4

/* All nodes of a graph that run one kernel. */
struct graph_part {
    struct kernel *kernel; /* its row among the kernels inside graphs */
    const char *symbol;    /* for the graph's name, where that row is a folded one; else NULL */
    const void *function;  /* the handle in one of its nodes */
    uint32_t nodes;
    uint32_t first;   /* its place in `regions` */
    uint64_t threads; /* of all its nodes */
    counter gpu_ns;   /* the collector's, from CUPTI */
};

struct graph {
    uint64_t content; /* a hash of its kernels, its other nodes, and the regions of its capture */
    uint32_t family;  /* see admission.h */
    uint32_t nodes;
    uint32_t kernel_nodes;
    uint32_t part_count;
    bool holds_collective;
    struct region *region; /* the innermost that was open during all of its building */
    struct graph_part *parts;
    /* For each part's nodes in the order of capture, one more than the id of their region, or 0.
     * NULL if there are none, or no use for them. */
    uint16_t *regions;
};

/* The graph's row, which keeps a copy of it if it is the first. NULL past the limit; see
 * kernel_of_graph. */
struct kernel *graph_row(const struct graph *graph, bool launched);

#endif

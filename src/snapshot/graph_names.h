/* A graph's name in a snapshot. */
#ifndef SNAPSHOT_GRAPH_NAMES_H
#define SNAPSHOT_GRAPH_NAMES_H

#include "snapshot/parts.h"
#include "state/graph.h"

/* Such as "graph: attention + gemm + 12 more", the main kernel first. NULL without memory. */
const char *snapshot_graph_name(struct snapshot *snapshot, const struct graph *graph);

#endif

/* Reads what is in a graph, on the thread that builds it. errno is kept. */
#ifndef CALLS_GRAPH_CONTENT_H
#define CALLS_GRAPH_CONTENT_H

#include "device/driver.h"

/* After a launch that `stream` has captured: remembers the region of its node. */
void graph_launch_captured(CUstream stream);

/* After `executable` was made from `graph`, or updated to match it. */
void graph_instantiated(CUgraphExec executable, CUgraph graph);
void graph_updated(CUgraphExec executable, CUgraph graph);

#endif

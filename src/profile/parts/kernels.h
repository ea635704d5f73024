/* A profile's kernels, graphs and regions. */
#ifndef PROFILE_PARTS_KERNELS_H
#define PROFILE_PARTS_KERNELS_H

#include "profile/collectives.h"
#include "profile/histogram.h"
#include "profile/labels.h"
#include "profile/parts/launches.h"

struct region_part {
    uint64_t calls;
    uint64_t wall_ns;
    uint64_t sync_ns;
};

/* A graph's name lists its main kernels. Its symbol is made from its content. */
#define GRAPH_NAME_START "graph: "
#define GRAPH_NAME_JOINT " + "

struct profile_kernel {
    const char *symbol;
    const char *name;
    uint64_t twin; /* 2 for the second function with this symbol, and so on; else 0 */
    struct launches launches;
    /* Under a budget each timed launch is in it as many times as it stands for. */
    const struct histogram *gpu;
    uint64_t too_short;                        /* timed launches that events could not resolve */
    const struct profile_region *graph_region; /* NULL unless it is a graph seen being built */
    uint64_t graph_nodes;
    bool collective;       /* a kernel that communicates */
    bool holds_collective; /* a graph with such a kernel in it */
    /* Of such a graph's GPU time: the part that CUPTI looked into, and of that, the part in which
     * only collectives ran. */
    uint64_t split_ns;
    uint64_t split_collective_ns;
    uint64_t step_deviation_ns; /* of its GPU time, between the steady steps */
    size_t index;               /* in the profile's list */
};

bool kernel_is_graph(const struct profile_kernel *kernel);

/* Whether some of them have no GPU time, not even an estimate, so that the sum is too low. */
static inline bool launches_lack_time(const struct launches *launches) {
    return launches->timed + launches->estimated < launches->calls;
}

/* A kernel's or graph's GPU time by what it was spent on. The three add up to the whole. */
struct time_split {
    uint64_t compute_ns;
    uint64_t collective_ns;
    uint64_t mixed_ns; /* in graphs that hold both, in unknown shares */
};

/* `gpu_ns` is the kernel's own, or a part of it, such as a region's share. NULL only computes. */
struct time_split kernel_time_split(const struct profile_kernel *kernel, uint64_t gpu_ns);

/* A kernel or graph, else a copy; COPY_KIND_COUNT for neither. */
struct profile_work {
    const struct profile_kernel *kernel;
    enum copy_kind copy;
};

/* A kernel's launches in one region, without the region's children. */
struct profile_share {
    const struct profile_kernel *kernel; /* NULL for the pairs that were folded */
    struct launches launches;
    struct profile_share *next;
};

struct profile_region {
    const char *name;
    struct profile_region *parent; /* NULL for the root, which stands for "no region" */
    struct profile_region *first_child;
    struct profile_region *next_sibling;
    struct profile_share *shares;
    struct histogram *wall;
    uint64_t children_ns; /* the part of the wall time spent in children on the same thread */
    uint64_t open;        /* calls that had not ended, counted up to the time of the profile */
    struct launches launches;
    uint64_t syncs;
    uint64_t sync_ns;
    struct region_part outside_steps;
    uint64_t
        step_deviation_ns; /* of its GPU time without its children's, between the steady steps */
    /* Runs of kernels that were captured in it or its children, from CUPTI. They are in no total,
     * since their graphs are. */
    uint64_t in_graph_calls;
    uint64_t in_graph_ns;
    uint64_t idle_ns; /* the root's is what fell outside every region */
    size_t index;     /* in the walk of the tree, from 1; the root's is 0 */
};

#endif

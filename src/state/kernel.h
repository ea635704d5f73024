/* A row per kernel, graph and kind of copy. Any thread. */
#ifndef STATE_KERNEL_H
#define STATE_KERNEL_H

#include "state/region_tree.h"

/* Rows of all kinds. */
#define KERNEL_LIMIT 16384
/* After so many kernels, admission.h decides who gets a row. */
#define KERNEL_NAMES_LIMIT 8192
#define KERNEL_NAME_LIMIT 32768

struct graph;

struct kernel {
    /* text: the symbol. first: set for a kernel inside graphs. second: how many other functions
     * with this symbol came before it. */
    struct key key;
    _Atomic(const char *) name; /* NULL until the collector has demangled it */
    struct tally spilled;       /* the calls that got no site; site.h has the rest */
    _Atomic bool is_collective; /* or a graph that holds one */
    _Atomic bool is_graph;
    _Atomic uint32_t image;        /* the hash of the code that it came from; 0 if not known */
    _Atomic(struct graph *) graph; /* its content, if that is known */
    /* The collector's. */
    counter too_short; /* timed launches that events could not resolve */
    counter split_ns;  /* as in the profile */
    counter split_collective_ns;
    struct histogram gpu;
};

/* Rows for what is past the limits. */
enum folded_row {
    FOLDED_KERNELS,
    FOLDED_COLLECTIVES,
    FOLDED_GRAPHS,
    FOLDED_GRAPHS_WITH_COLLECTIVES,
    FOLDED_ROW_COUNT
};

extern struct table kernels;
extern struct kernel folded_rows[FOLDED_ROW_COUNT];
extern struct kernel other_kernels_in_graphs[2];     /* the second is for collectives */
extern struct kernel copy_rows[COPY_KIND_COUNT * 2]; /* odd ones for pageable memory */
extern struct arena kernel_bucket_memory;

static inline bool kernel_is_copy(const struct kernel *kernel) {
    return (uintptr_t)kernel - (uintptr_t)copy_rows < sizeof copy_rows;
}

/* What is launched into such a row may yet earn its own, so it must be looked up every time. */
static inline bool kernel_is_folded(const struct kernel *kernel) {
    return (uintptr_t)kernel - (uintptr_t)folded_rows < sizeof folded_rows;
}

static inline bool kernel_is_folded_in_graphs(const struct kernel *kernel) {
    return (uintptr_t)kernel - (uintptr_t)other_kernels_in_graphs < sizeof other_kernels_in_graphs;
}

static inline enum copy_kind kernel_copy_kind(const struct kernel *kernel) {
    return kernel_is_copy(kernel) ? (enum copy_kind)((kernel - copy_rows) / 2) : COPY_KIND_COUNT;
}

/* These never return NULL, and copy the symbol. Functions with one symbol get a row each if their
 * images differ. An image of 0 is taken for the first of them. */
struct kernel *kernel_named(const char *symbol, uint32_t image);
/* Such a row has GPU times alone, apart from the same kernel's own launches. */
struct kernel *kernel_in_graphs(const char *symbol);

/* A graph's row. Past the limit it is NULL, until admission.h grants one at a launch. */
struct kernel *kernel_of_graph(uint64_t content, uint32_t family, bool launched);

/* For the collector. */
void kernel_add_in_graph(struct kernel *kernel, uint64_t gpu_ns);

void kernels_clear_counts(void);
void kernels_clear_gpu_times(void); /* for the collector */

#endif

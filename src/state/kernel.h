/* A row per kernel name, graph and kind of copy. Any thread. */
#ifndef STATE_KERNEL_H
#define STATE_KERNEL_H

#include "state/region_tree.h"

#define KERNEL_LIMIT 8192
#define KERNEL_NAME_LIMIT 32768

struct kernel {
    struct key key;             /* text: the symbol. first: set for a kernel inside graphs */
    _Atomic(const char *) name; /* NULL until the collector has demangled it */
    struct tally spilled;       /* the calls that got no site; site.h has the rest */
    _Atomic bool is_collective;
    _Atomic bool graph_described;
    counter graph_nodes;
    _Atomic(struct region *) graph_region;
    /* The collector's. */
    counter too_short; /* timed launches that events could not resolve */
    struct histogram gpu;
};

extern struct table kernels;
extern struct kernel other_kernels; /* takes what is past the limit */
extern struct kernel other_kernels_in_graphs;
extern struct kernel copy_rows[COPY_KIND_COUNT * 2]; /* odd ones for pageable memory */
extern struct arena kernel_bucket_memory;

static inline bool kernel_is_copy(const struct kernel *kernel) {
    return (uintptr_t)kernel - (uintptr_t)copy_rows < sizeof copy_rows;
}

static inline enum copy_kind kernel_copy_kind(const struct kernel *kernel) {
    return kernel_is_copy(kernel) ? (enum copy_kind)((kernel - copy_rows) / 2) : COPY_KIND_COUNT;
}

/* Never NULL. The symbol is copied. */
struct kernel *kernel_named(const char *symbol);

/* For the collector. Such a row has GPU times alone, apart from the same kernel's own launches. */
void kernel_add_in_graph(const char *symbol, uint64_t gpu_ns);

void kernels_clear_counts(void);
void kernels_clear_gpu_times(void); /* for the collector */

#endif

/* A row per kernel name or graph, and per pair of a kernel and a region. Any thread. */
#ifndef RECORD_KERNEL_H
#define RECORD_KERNEL_H

#include "record/region.h"

#define KERNEL_LIMIT 8192
#define KERNEL_NAME_LIMIT 32768
#define SHARE_LIMIT 32768

struct kernel {
    struct key key;             /* text: the symbol */
    _Atomic(const char *) name; /* NULL until the collector has demangled it */
    struct tally tally;
    counter too_short; /* timed launches that events could not resolve */
    struct histogram gpu;
};

struct share {
    struct key key; /* first: the region. second: the kernel */
    struct tally tally;
};

extern struct table kernels;
extern struct table shares;
extern struct kernel other_kernels; /* takes what is past the limit */

/* Never NULL. The symbol is copied. */
struct kernel *kernel_named(const char *symbol);

/* The tally of that kernel's launches in that region; NULL for no region. */
struct tally *kernel_share(struct kernel *kernel, struct region *region);

/* For the collector alone. */
void kernel_add_gpu_time(struct kernel *kernel, struct tally *share, uint64_t gpu_ns);

void kernels_clear_counts(void);
void kernels_reset_after_fork(void);

#endif

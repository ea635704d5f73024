/* Launches of kernels and graphs, on the calling thread. errno is kept. */
#ifndef CALLS_LAUNCH_H
#define CALLS_LAUNCH_H

#include "calls/submission.h"

struct launch_call {
    struct submission work;
    bool only_counted;            /* see counted.h */
    const CUlaunchConfig *config; /* if set, the stream and the size are taken from it */
};

/* Each `before` returns whether its `after` is to be called: not within another wrapper of the same
 * layer, as in a driver whose outer half calls its inner half. */
bool launch_before(struct launch_call *call, const void *real, bool per_thread);
void launch_after(struct launch_call *call, int result);

struct runtime_launch_call {
    const void *handle;
    enum handle_kind kind;
};

bool runtime_launch_before(struct runtime_launch_call *call, const void *real, bool per_thread);
void runtime_launch_after(struct runtime_launch_call *call, int result);

/* Whether CUDA_LAUNCH_BLOCKING makes each launch wait for its kernel. */
extern _Atomic bool launches_block;

#endif

/* What happens around a launch, on the calling thread. errno is kept. */
#ifndef RECORD_LAUNCH_H
#define RECORD_LAUNCH_H

#include "record/backlog.h"
#include "record/handles.h"

/* A wrapper fills in the first four fields; the rest is scratch. */
struct launch_call {
    const void *handle;
    enum handle_kind kind;
    CUstream stream;
    const CUlaunchConfig *config; /* if set, the stream is taken from it */
    uint64_t entered_ns;
    uint64_t called_ns;
    uint64_t before_ns;
    struct batch *batch;        /* NULL if it isn't timed... */
    enum untimed_reason reason; /* ...and then why */
    bool captured;
};

/* Each `before` returns whether its `after` is to be called: not within another wrapper of the same
 * layer, as in a driver whose outer half calls its inner half. */
bool launch_before(struct launch_call *call, const void *real, bool per_thread);
void launch_after(struct launch_call *call, int result);

struct runtime_launch_call {
    const void *handle;
    enum handle_kind kind;
    uint64_t called_ns;
};

bool runtime_launch_before(struct runtime_launch_call *call, const void *real, bool per_thread);
void runtime_launch_after(struct runtime_launch_call *call, int result);

/* Whether CUDA_LAUNCH_BLOCKING makes each launch wait for its kernel. */
extern _Atomic bool launches_block;

#endif

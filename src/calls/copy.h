/* Copies and memsets, on the calling thread. errno is kept. */
#ifndef CALLS_COPY_H
#define CALLS_COPY_H

#include "calls/submission.h"
#include "device/memory.h"

enum copy_form {
    FORM_PLAIN, /* `transfer` describes it */
    FORM_PEER,
    FORM_FILL,
    FORM_BATCH,
    FORM_BATCH_3D,
};

struct copy_call {
    enum copy_form form;
    bool synchronous;
    bool in_pause;
    CUstream stream;
    struct transfer transfer;
    size_t count; /* of a batch, with either the three arrays or the list */
    const CUdeviceptr *targets;
    const CUdeviceptr *sources;
    const size_t *sizes;
    const void *operations;
    uint64_t bytes[LENGTH(copy_rows)];
    struct submission work;
};

bool copy_before(struct copy_call *call, const void *real, bool per_thread);
void copy_after(struct copy_call *call, int result);

#endif

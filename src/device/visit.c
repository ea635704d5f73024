#include "device/visit.h"

#include "base/hooks.h"

static _Atomic(const struct context *) announced;
static _Atomic bool forbidden;

struct visit visit_begin(CUcontext handle) {
    struct visit visit = {.mode = CU_STREAM_CAPTURE_MODE_RELAXED};
    context_enter(handle, &visit.pushed);
    visit.relaxed = DRIVER(capture_mode, &visit.mode) == CUDA_SUCCESS;
    return visit;
}

void visit_end(struct visit visit) {
    if (visit.relaxed) {
        DRIVER(capture_mode, &visit.mode);
    }
    context_leave(visit.pushed);
}

bool visit_is_allowed(uint64_t serial) {
    const struct context *context = &contexts[serial % CONTEXT_LIMIT];
    return !visits_forbidden() && atomic_load(&context->closing) == 0 && context_is_live(serial);
}

void visits_forbid(void) {
    atomic_store(&forbidden, true);
}

bool visits_forbidden(void) {
    return atomic_load(&forbidden);
}

void visit_announce(const struct context *context) {
    atomic_store(&announced, context);
}

bool visit_is_announced(const struct context *context) {
    const struct context *present = atomic_load(&announced);
    return present && (!context || present == context);
}

static void reset_after_fork(void) {
    atomic_store(&announced, NULL);
    atomic_store(&forbidden, false);
}
AFTER_FORK(reset_after_fork);

/* The kinds of wrapped call. Each has:
 *   KIND_wanted  false passes the call straight through
 *   KIND_before  returns whether KIND_after is to follow the real call
 *   KIND_done    runs last */
#ifndef INTERPOSE_KINDS_H
#define INTERPOSE_KINDS_H

#include "calls/copy.h"
#include "calls/launch.h"
#include "calls/teardown.h"
#include "calls/waits.h"
#include "interpose/look_up.h"
#include "process/life.h"
#include "timing/cupti/match.h"

static inline void work_accepted(int result) {
    if (result == CUDA_SUCCESS) {
        life_driver_in_use();
    }
}

static inline bool measuring(void) {
    return life_recording() && !LOAD(control.paused);
}

/* A pause doesn't stop the watch for a hang. */
static inline bool watching(void) {
    return life_recording() && (!LOAD(control.paused) || settings.hang_ns);
}

/* Only work and waits are worth a report; the other kinds just keep our books right. */
#define launch_wanted measuring
#define launch_done work_accepted
#define runtime_launch_wanted measuring
#define runtime_launch_done (void)
#define copy_wanted watching
#define copy_done work_accepted
#define wait_wanted watching
#define wait_done (void)
#define teardown_wanted life_enabled
#define teardown_done (void)
#define look_up_wanted life_enabled
#define look_up_done (void)

/* For a kind whose `after` calls the driver. */
bool find_driver(const void *call, const void *real, bool per_thread);

struct capture_call {
    bool begins;
};
#define capture_wanted life_enabled
#define capture_done (void)
bool capture_before(struct capture_call *call, const void *real, bool per_thread);
void capture_after(struct capture_call *call, int result);

struct retain_call {
    CUcontext *context;
    CUdevice device;
};
#define retain_wanted life_enabled
#define retain_before(call, real, per_thread) true
#define retain_done (void)
void retain_after(struct retain_call *call, int result);

struct rebinding_call {
    CUcontext context; /* the one that becomes current; NULL if that isn't known */
    CUstream destroyed;
};
#define rebinding_wanted life_enabled
#define rebinding_done (void)
bool rebinding_before(struct rebinding_call *call, const void *real, bool per_thread);
void rebinding_after(struct rebinding_call *call, int result);

struct building_call {
    CUgraphExec *made;
    CUgraph graph;
};
#define building_wanted life_enabled
#define building_before find_driver
#define building_done (void)
void building_after(struct building_call *call, int result);

struct naming_call {
    const void *made; /* where the driver puts the new handle */
    const char *name;
    const void *source;
};
#define naming_wanted life_enabled
#define naming_done (void)
#define naming_before find_driver
void naming_after(struct naming_call *call, int result);

struct cupti_use_call {
    const char *reason;
};
/* Our own start of CUPTI comes from inside a driver wrapper, and CUPTI may call itself then. */
#define cupti_use_wanted() \
    (life_enabled() && settings.backend == BACKEND_CUPTI && !this_thread.in_driver)
#define cupti_use_before(call, real, per_thread) (cupti_give_up((call)->reason), false)
#define cupti_use_after(call, result) (void)(call)
#define cupti_use_done (void)

struct unload_call {
    const void *graph; /* NULL for a module or library */
};
#define unload_wanted life_enabled
#define unload_done (void)
bool unload_before(struct unload_call *call, const void *real, bool per_thread);
void unload_after(struct unload_call *call, int result);

#endif

/* The kinds of wrapped call. Each has:
 *   KIND_wanted  false passes the call straight through
 *   KIND_before  returns whether KIND_after is to follow the real call
 *   KIND_done    runs last */
#ifndef INTERPOSE_KINDS_H
#define INTERPOSE_KINDS_H

#include "calls/copy.h"
#include "calls/graph_content.h"
#include "calls/launch.h"
#include "calls/teardown.h"
#include "calls/waits.h"
#include "interpose/look_up.h"
#include "process/life.h"
#include "timing/cupti/hand_over.h"

static inline void work_accepted(int result) {
    if (result == CUDA_SUCCESS) {
        life_driver_in_use();
    }
}

static inline void launch_done(const struct launch_call *call, int result) {
    work_accepted(result);
    if (UNLIKELY(call->work.capture == CAPTURE_ACTIVE) && result == CUDA_SUCCESS) {
        graph_launch_captured(call->work.stream);
    }
}

#define NOTHING_MORE(call, result) (void)(result)

/* A launch that the runtime's wrapper has taken on is followed through, even if another thread has
 * paused since. Otherwise it would pass for one that never reached the driver. */
static inline bool measuring(void) {
    return life_recording() && (!LOAD(control.paused) || this_thread.in_runtime);
}

/* A pause doesn't stop the watch for a hang. */
static inline bool watching(void) {
    return life_recording() && (!LOAD(control.paused) || settings.hang_ns);
}

/* Only work and waits are worth a report; the other kinds just keep our books right. */
#define launch_wanted measuring
#define runtime_launch_wanted measuring
#define runtime_launch_done NOTHING_MORE
#define copy_wanted watching
#define copy_done(call, result) work_accepted(result)
#define wait_wanted watching
#define wait_done NOTHING_MORE
#define teardown_wanted life_enabled
#define teardown_done NOTHING_MORE
#define look_up_wanted life_enabled
#define look_up_done NOTHING_MORE

struct capture_call {
    bool begins;
    bool for_graphics;
};
#define capture_wanted life_enabled
#define capture_done NOTHING_MORE
bool capture_before(struct capture_call *call, const void *real, bool per_thread);
void capture_after(struct capture_call *call, int result);

struct retain_call {
    CUcontext *context;
    CUdevice device;
};
#define retain_wanted life_enabled
#define retain_before(call, real, per_thread) true
#define retain_done NOTHING_MORE
void retain_after(struct retain_call *call, int result);

struct rebinding_call {
    CUcontext context; /* the one that becomes current; NULL if that isn't known */
    CUstream destroyed;
};
#define rebinding_wanted life_enabled
#define rebinding_done NOTHING_MORE
bool rebinding_before(struct rebinding_call *call, const void *real, bool per_thread);
void rebinding_after(struct rebinding_call *call, int result);

/* The next three kinds keep our books, and are timed as waits too. */
struct setup_time {
    struct wait_call wait;
    bool running;
};

struct building_call {
    CUgraphExec *made;
    CUgraphExec updated;
    CUgraph graph;
    struct setup_time time;
};
#define building_wanted life_enabled
#define building_done NOTHING_MORE
bool building_before(struct building_call *call, const void *real, bool per_thread);
void building_after(struct building_call *call, int result);

struct loading_call {
    const void *made; /* where the driver puts the new handle */
    const void *image;
    const char *path;
    struct setup_time time;
};
#define loading_wanted life_enabled
#define loading_done NOTHING_MORE
bool loading_before(struct loading_call *call, const void *real, bool per_thread);
void loading_after(struct loading_call *call, int result);

struct naming_call {
    const void *made;
    const char *name;
    const void *source; /* with a name, a module or library; without, a kernel */
    bool loads;         /* with lazy loading, this is where the function's code is loaded */
    struct setup_time time;
};
#define naming_wanted life_enabled
#define naming_done NOTHING_MORE
bool naming_before(struct naming_call *call, const void *real, bool per_thread);
void naming_after(struct naming_call *call, int result);

struct cupti_use_call {
    const char *reason;
};
/* Our own start of CUPTI comes from inside a driver wrapper, and CUPTI may call itself then. */
#define cupti_use_wanted() \
    (life_enabled() && settings.backend == BACKEND_CUPTI && !this_thread.in_driver)
#define cupti_use_before(call, real, per_thread) (cupti_hand_over((call)->reason), false)
#define cupti_use_after(call, result) (void)(call)
#define cupti_use_done NOTHING_MORE

struct unload_call {
    const void *graph;
    const void *module; /* or library */
};
#define unload_wanted life_enabled
#define unload_done NOTHING_MORE
bool unload_before(struct unload_call *call, const void *real, bool per_thread);
void unload_after(struct unload_call *call, int result);

#endif

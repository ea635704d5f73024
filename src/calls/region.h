/* Each thread's stack of open regions. */
#ifndef CALLS_REGION_H
#define CALLS_REGION_H

#include "state/region_tree.h"

/* The markers' regions: an end closes the innermost one that was begun in this way. */
void region_begin(const char *name);
void region_end(void);

/* A region that is closed by its handle, in any order and from any thread. The caller keeps the
 * handle, and may move it. Zeroed or closed, it is ignored. */
struct region_call {
    struct region *region;
    struct thread_state *owner;
    uint64_t serial;   /* of its frame; 0 if the stack was full */
    uint64_t start_ns; /* both as in a frame */
    uint64_t began_ns;
    uint32_t process;
    bool in_pause;
};

/* Nests under the thread's innermost region. */
void region_open(struct region_call *call, const char *name);

/* For tasks that take turns on a thread: nests under the innermost region that is either `parent`
 * (which may be NULL or closed) or was not opened by this function. */
void region_open_in_task(struct region_call *call, const char *name,
                         const struct region_call *parent);

void region_close(struct region_call *call);
bool region_call_is_open(const struct region_call *call);

/* The region that a launch from this thread belongs to, or NULL. `state` may be NULL. */
struct region *region_for_launch(struct thread_state *state);

/* Brings the thread's `current` up to date, by running_code.h. `state` may be NULL. */
void region_follow_running_code(struct thread_state *state);

/* Makes the calling thread the one whose region others borrow. */
void region_claim_main_thread(void);

/* Warns of a region that the calling thread leaves open. */
void regions_warn_if_open(void);

#endif

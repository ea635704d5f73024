/* Which region a thread's code is in, where that code can be suspended inside one, as Python's
 * generators and tasks can. The language's binding tells which of its calls is running; the rules
 * are with `follow` in gputime_binding.h. */
#ifndef CALLS_RUNNING_CODE_H
#define CALLS_RUNNING_CODE_H

#include "calls/region.h"

typedef bool running_call_finder(const void *thread, uint64_t *call);

/* NULL until a binding opens a call that can be suspended. */
extern _Atomic(running_call_finder *) running_code_finder;

/* The innermost of the thread's regions, leaving out the binding's calls other than `call`, which
 * may be NULL or closed. */
struct region *running_code_region_given(const struct thread_state *state,
                                         const struct region_call *call);

/* The same, by the binding's own answer. `state` may be another thread's. */
struct region *running_code_region(const struct thread_state *state);

/* Brings the calling thread's `current` up to date. */
void running_code_follow(struct thread_state *state);

#endif

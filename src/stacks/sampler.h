/* The thread that samples the threads that feed the GPU, while they are outside CUDA's calls. It
 * knows nothing of the GPU: charges.c picks the samples that fell in idle gaps. */
#ifndef STACKS_SAMPLER_H
#define STACKS_SAMPLER_H

#include "stacks/places.h"
#include "state/thread.h"

/* On a thread that has just launched. The first call starts the sampler. */
void sampler_follow(struct thread_state *state);

/* For the collector, after each pass. It also speaks for the sampler, which has no stderr. */
void sampler_keep_up(bool gpu_works, bool gpu_idles);

/* For the reporter: where a thread is now, or NULL. Its memory comes from `scratch`. */
struct python_reader;
const struct stack *sampler_stack_now(const struct thread_state *state,
                                      struct python_reader **reader, struct arena *scratch);

#endif

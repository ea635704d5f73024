/* Chooses the launches to time under GPUTIME_BUDGET. On the calling thread. */
#ifndef STATE_BUDGET_H
#define STATE_BUDGET_H

#include "state/site.h"

#define NOT_CHOSEN (-1)

/* Draws lots. A launch that wins had a chance of 1 in 2^N, and N is returned. `site` is NULL for
 * work that this thread has not launched lately. */
int budget_choose(struct thread_state *state, const struct site *site);

/* Charges a timed launch: `cpu_ns` on this thread, and its events' time on the GPU. */
void budget_spend(struct thread_state *state, uint64_t cpu_ns, uint64_t now_ns);

/* Four classes to each doubling of a grid's blocks or a copy's bytes. */
static inline uint32_t budget_size_class(uint64_t size) {
    uint32_t shift = 61U - (uint32_t)__builtin_clzll(size | 4);
    return settings.budget_ppm ? 4 * shift + (uint32_t)(size >> shift) : 0;
}

/* The latest known time of one event on the GPU, from the collector. */
extern counter budget_event_ns;

#endif

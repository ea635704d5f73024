/* Which region a thread was in, and when: a ring that the thread writes and the collector reads. */
#ifndef STATE_REGION_HISTORY_H
#define STATE_REGION_HISTORY_H

#include "state/thread.h"

#define MAIN_HISTORY_LIMIT 32768
#define HISTORY_LIMIT 1024

struct region_history_entry {
    counter at_ns;
    _Atomic(struct region *) region;
};

struct region_history {
    counter written;
    uint64_t first; /* entries before this one were lost when the ring was replaced */
    uint64_t mask;
    struct region_history_entry *entries;
};

/* Gives the thread a ring, or the main thread a longer one, where there is memory for it. */
void region_history_provide(struct thread_state *state);
void region_history_half_turn(void);

static inline void region_history_note(struct thread_state *state, struct region *region,
                                       uint64_t now_ns) {
    struct region_history *history = LOAD(state->regions.history);
    STORE(state->regions.current, region);
    if (LIKELY(history)) {
        uint64_t index = LOAD(history->written);
        struct region_history_entry *entry = &history->entries[index & history->mask];
        __builtin_prefetch((const void *)((uintptr_t)entry + (uintptr_t)4 * CACHE_LINE_BYTES), 1);
        STORE(entry->at_ns, now_ns);
        STORE(entry->region, region);
        STORE(history->written, ++index);
        if (UNLIKELY(index % (MAIN_HISTORY_LIMIT / 2) == 0)) {
            region_history_half_turn();
        }
    }
}

/* Calls `visit` for each part of that time, with NULL for no region. Returns how much of it the
 * ring no longer holds. */
uint64_t region_history_visit(const struct thread_state *state, uint64_t from_ns, uint64_t to_ns,
                              void (*visit)(struct region *, uint64_t ns, void *), void *argument);

#endif

#include "state/region_history.h"

#include "base/hooks.h"
#include "state/backlog.h"
#include "state/budget.h"
#include "state/doorbell.h"

/* Two long rings, since the thread that calls gputime_step need not be the first. */
static struct arena long_rings = {.quota_bytes =
                                      sizeof(struct region_history_entry) * 2 * MAIN_HISTORY_LIMIT};
static struct arena memory = {.quota_bytes = MIB};

static struct region_history *make_ring(struct arena *source, uint64_t limit) {
    struct region_history_entry *entries = arena_alloc(source, limit * sizeof *entries);
    struct region_history *history = entries ? arena_alloc(&memory, sizeof *history) : NULL;
    if (history) {
        *history = (struct region_history){.mask = limit - 1, .entries = entries};
    }
    return history;
}

static uint64_t oldest_index(const struct region_history *history) {
    uint64_t index = excess(LOAD(history->written), history->mask);
    return index > history->first ? index : history->first;
}

void region_history_provide(struct thread_state *state) {
    const struct region_history *old = LOAD(state->regions.history);
    bool wants_long = state == LOAD(main_thread) && (!old || old->mask < MAIN_HISTORY_LIMIT - 1);
    struct region_history *fresh = wants_long ? make_ring(&long_rings, MAIN_HISTORY_LIMIT) : NULL;
    if (!fresh && (old || !(fresh = make_ring(&memory, HISTORY_LIMIT)))) {
        return;
    }
    if (old) {
        fresh->first = oldest_index(old);
        for (uint64_t i = fresh->first; i < LOAD(old->written); i++) {
            STORE(fresh->entries[i & fresh->mask].at_ns, LOAD(old->entries[i & old->mask].at_ns));
            STORE(fresh->entries[i & fresh->mask].region, LOAD(old->entries[i & old->mask].region));
        }
        STORE(fresh->written, LOAD(old->written));
    }
    STORE(state->regions.history, fresh);
}

/* The gaps of pending work should be placed before the ring comes round. */
void region_history_half_turn(void) {
    if (backlog_has_unread() || budget_has_left_out()) {
        collector_wake();
    }
}

/* The first entry from `low` on that is later than that time. */
static uint64_t first_after(const struct region_history *history, uint64_t low, uint64_t ns) {
    for (uint64_t high = LOAD(history->written); low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (LOAD(history->entries[middle & history->mask].at_ns) > ns) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

uint64_t region_history_visit(const struct thread_state *state, uint64_t from_ns, uint64_t to_ns,
                              void (*visit)(struct region *, uint64_t ns, void *), void *argument) {
    const struct region_history *history = state ? LOAD(state->regions.history) : NULL;
    if (!history && state && LOAD(state->regions.has_regions)) {
        return to_ns - from_ns;
    }
    if (!history) {
        visit(NULL, to_ns - from_ns, argument);
        return 0;
    }
    uint64_t lost_ns = 0;
    for (uint64_t next = first_after(history, oldest_index(history), from_ns); from_ns < to_ns;
         next++) {
        uint64_t until_ns = next < LOAD(history->written)
                                ? LOAD(history->entries[next & history->mask].at_ns)
                                : to_ns;
        until_ns = until_ns < to_ns ? until_ns : to_ns;
        struct region *region =
            next ? LOAD(history->entries[(next - 1) & history->mask].region) : NULL;
        /* Checked after the reading, since the thread goes on writing. */
        uint64_t oldest = oldest_index(history);
        if (oldest > 0 && next <= oldest) {
            lost_ns += excess(until_ns, from_ns);
        } else if (until_ns > from_ns) {
            visit(region, until_ns - from_ns, argument);
        }
        from_ns = until_ns > from_ns ? until_ns : from_ns;
    }
    return lost_ns;
}

static void reset_after_fork(void) {
    arena_release(&long_rings);
    arena_release(&memory);
}
AFTER_FORK(reset_after_fork);

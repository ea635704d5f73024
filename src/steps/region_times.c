#include "steps/region_times.h"

#include "base/hooks.h"
#include "state/region_history.h"

/* Going on from the last place spares a search for each step. */
static struct place {
    const struct thread_state *thread;
    uint64_t next;
    const struct region *region; /* that the thread was in before the next entry */
    bool is_lost;                /* that is not known */
} place;

static bool is_within(const struct region *region, const struct region *outer) {
    while (region && region != outer) {
        region = region->key.first;
    }
    return region;
}

static void add_time(struct parts *parts, uint64_t ns) {
    if (place.region && ns > 0) {
        parts_get(parts, subject_of_region(place.region))->wall_ns += ns;
    }
}

static uint64_t oldest_entry(const struct region_history *history) {
    return greater(excess(LOAD(history->written), history->mask), history->first);
}

bool region_times_add(struct parts *parts, uint64_t from_ns, uint64_t to_ns) {
    const struct thread_state *thread = LOAD(main_thread);
    const struct region_history *history = thread ? LOAD(thread->regions.history) : NULL;
    if (!history) {
        return true;
    }
    if (thread != place.thread) {
        place = (struct place){.thread = thread};
    }
    bool is_whole = !place.is_lost;
    uint64_t at_ns = from_ns;
    for (; place.next < LOAD(history->written); place.next++) {
        const struct region_history_entry *entry = &history->entries[place.next & history->mask];
        uint64_t entry_ns = LOAD(entry->at_ns);
        const struct region *region = LOAD(entry->region);
        /* Checked after the reading, since the thread goes on writing. */
        if (place.next < oldest_entry(history)) {
            place = (struct place){thread, oldest_entry(history) - 1, NULL, true};
            is_whole = false;
            continue;
        }
        if (entry_ns >= to_ns) {
            break;
        }
        is_whole = is_whole || entry_ns < from_ns;
        add_time(parts, excess(entry_ns, at_ns));
        at_ns = greater(at_ns, entry_ns);
        if (region && entry_ns >= from_ns && !is_within(place.region, region)) {
            parts_get(parts, subject_of_region(region))->begun++;
        }
        place.region = region;
        place.is_lost = false;
    }
    add_time(parts, excess(to_ns, at_ns));
    return is_whole;
}

static void reset_after_fork(void) {
    place = (struct place){0};
}
AFTER_FORK(reset_after_fork);

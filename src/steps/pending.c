#include "steps/pending.h"

#include "base/hooks.h"

#define RARITY_LIMIT 64
/* A wait or a copy with the host says more about where steps end than a launch does. */
#define TRANSFER_RARITY 4
#define MOST_LUCK 7
#define FIRST_CAPACITY 192

struct pending pending;

/* The entries move from one to the other as they grow. */
static struct arena arenas[2] = {{.quota_bytes = 2 * MIB}, {.quota_bytes = 2 * MIB}};
static struct store {
    struct entry *entries;
    size_t arena;
    uint32_t calls;
    uint32_t last_seen[TOKEN_COUNT]; /* by the value of `calls`; 0 for never */
} store;

static void compact(void) {
    if (pending.count > 0) {
        memmove(store.entries, pending.entries, pending.count * sizeof *pending.entries);
    }
    pending.entries = store.entries;
}

bool pending_grow(void) {
    size_t capacity = pending.capacity ? 2 * pending.capacity : FIRST_CAPACITY;
    struct entry *entries = capacity <= PENDING_LIMIT
                                ? arena_alloc(&arenas[!store.arena], capacity * sizeof *entries)
                                : NULL;
    if (entries) {
        store.entries = entries;
        pending.capacity = capacity;
        pending.end = entries + capacity;
        compact();
        arena_release(&arenas[store.arena]);
        store.arena = !store.arena;
    }
    return entries;
}

struct entry *pending_add(uint16_t token) {
    if (UNLIKELY(pending.entries + pending.count == pending.end)) {
        compact();
    }
    uint32_t last = store.last_seen[token];
    store.last_seen[token] = ++store.calls;
    uint32_t distance = last ? store.calls - last : UINT32_MAX;
    struct entry *entry = &pending.entries[pending.count++];
    *entry = (struct entry){.position = pending.position,
                            .launches = token_is_kernel(token),
                            .token = token,
                            .rarity = (uint8_t)(31 - __builtin_clz(distance | 1))};
    pending.position += entry->launches;
    return entry;
}

void pending_drop(size_t count) {
    pending.entries += count;
    pending.count -= count;
    pending.ready -= count;
}

/* Half of the tokens count as rarer than they are, a quarter as rarer still, and so on. Otherwise a
 * loop in which each kernel runs once would lose all of them in the same thinning. */
static unsigned worth(const struct entry *entry, uint16_t precious) {
    uint32_t hash = (entry->token + 1U) * 0x9e3779b1U;
    unsigned luck = entry->token == precious
                        ? MOST_LUCK
                        : (unsigned)__builtin_clz(hash | 1U << (31 - MOST_LUCK));
    return entry->rarity + luck + (entry->flags & ENTRY_TRANSFER ? TRANSFER_RARITY : 0);
}

static unsigned least_worth_kept(size_t count, uint16_t precious) {
    size_t entries[RARITY_LIMIT] = {0};
    for (size_t i = 0; i < count; i++) {
        entries[worth(&pending.entries[i], precious)]++;
    }
    unsigned least = 0;
    for (size_t kept = count; kept > count / 2 - UINT8_MAX; least++) {
        kept -= entries[least];
    }
    return least;
}

static void fold(struct entry *into, struct entry *on_device, const struct entry *entry) {
    into->launches += entry->launches;
    into->untold += entry->untold;
    into->flags = (uint8_t)((into->flags & ~ENTRY_WAITS) | (entry->flags & ~ENTRY_TOLD));
    into->returned_ns = entry->returned_ns;
    into->paused_ns = entry->paused_ns;
    into->work_end_ns = greater(into->work_end_ns, entry->work_end_ns);
    into->kernel_ns += entry->kernel_ns;
    into->collective_ns += entry->collective_ns;
    into->copy_ns += entry->copy_ns;
    into->wait_ns += entry->wait_ns;
    into->launch_ns += entry->launch_ns;
    into->slowed_ns += entry->slowed_ns;
    step_device_add(&on_device->gpu, &entry->gpu);
    entry_tally(entry, &pending.folded);
    pending.was_folded[entry->token] = true;
    pending.folded_launches += entry_is_launch(entry);
}

size_t pending_thin(size_t count, uint16_t precious) {
    if (pending.folded_launches == 0) {
        memset(pending.was_folded, 0, sizeof pending.was_folded);
    }
    unsigned least = least_worth_kept(count, precious);
    struct entry *latest_on[UINT8_MAX + 1] = {NULL};
    struct entry *kept = pending.entries;
    for (const struct entry *entry = kept; entry < pending.entries + count; entry++) {
        bool has_work = entry->flags & ENTRY_TOLD;
        if (kept == pending.entries || worth(entry, precious) >= least ||
            (has_work && !latest_on[entry->device])) {
            *kept = *entry;
            latest_on[kept->device] = has_work ? kept : latest_on[kept->device];
            kept++;
        } else {
            fold(kept - 1, has_work ? latest_on[entry->device] : kept - 1, entry);
        }
    }
    size_t left = (size_t)(kept - pending.entries);
    memmove(kept, pending.entries + count, (pending.count - count) * sizeof *kept);
    pending.count -= count - left;
    pending.ready -= count - left;
    return left;
}

void pending_clear(void) {
    pending.entries = store.entries;
    pending.count = pending.ready = pending.folded_launches = 0;
    parts_clear(&pending.folded);
}

static void reset_after_fork(void) {
    store = (struct store){0};
    pending = (struct pending){0};
    arena_release(&arenas[0]);
    arena_release(&arenas[1]);
}
AFTER_FORK(reset_after_fork);

/* The calls that have not yet been given to a step, or left out of the steps, in the order in which
 * they returned. For the collector alone. */
#ifndef STEPS_PENDING_H
#define STEPS_PENDING_H

#include "steps/figures.h"
#include "steps/parts.h"

#define PENDING_LIMIT 6144
/* So many are searched for a loop. The rest is room for calls whose work is still to be told. */
#define SEARCH_LIMIT 5120

enum entry_flag {
    ENTRY_TRANSFER = 1, /* a wait, or a copy to or from the host */
    ENTRY_WAITS = 2,    /* the CPU waited for the GPU */
    ENTRY_AFTER_LOSS = 4,
    ENTRY_TOLD = 8, /* it has work, and the GPU's figures for it */
};

/* One call, with those after it that were folded into it. */
struct entry {
    uint64_t position; /* the launches before it */
    uint32_t launches;
    uint32_t untold; /* launches and copies whose time on the GPU is not known */
    uint16_t token;
    uint16_t kernel; /* these two are subjects */
    uint16_t region;
    uint8_t flags;
    uint8_t rarity; /* about log2 of the calls since its token last came */
    uint8_t device; /* an index of `step_devices` */
    uint64_t called_ns;
    uint64_t returned_ns;
    uint64_t paused_ns; /* all pauses before it */
    uint64_t work_end_ns;
    uint64_t gap_start_ns; /* of the idle time before its work */
    uint64_t own_gpu_ns;   /* these two are without what was folded into it */
    uint64_t own_wait_ns;
    uint64_t kernel_ns;
    uint64_t collective_ns;
    uint64_t copy_ns;
    uint64_t wait_ns;
    uint64_t launch_ns;
    int64_t slowed_ns; /* how much further behind the profiler put the program */
    /* The two "only" times are differences that wrap below 0 until they are summed. */
    struct step_device gpu;
};

struct pending {
    struct entry *entries;
    size_t count;
    size_t capacity;
    const struct entry *end; /* of their memory, in which they move up as the first are dropped */
    size_t ready;            /* the first so many will be told nothing more */
    uint64_t position;       /* after the last */
    struct parts folded;     /* the calls that lost their own entry */
    uint64_t folded_launches;
    bool was_folded[TOKEN_COUNT];
};
extern struct pending pending;

/* Doubles the capacity. False at PENDING_LIMIT, and without memory. */
bool pending_grow(void);

/* A zeroed entry at the end. There must be room for it. */
struct entry *pending_add(uint16_t token);
void pending_drop(size_t count);

/* Frees at least half of the first `count` entries, which must be ready, by folding the calls that
 * recur soonest into the entry before them. What comes once a step stays, so a loop of any length
 * can be found. So does the token `precious` if it is rare; TOKEN_COUNT names none. Returns how
 * many of them are left. */
size_t pending_thin(size_t count, uint16_t precious);

void pending_clear(void);

static inline bool entry_is_launch(const struct entry *entry) {
    return token_is_kernel(entry->token);
}

static inline uint64_t pending_position(size_t index) {
    return index < pending.count ? pending.entries[index].position : pending.position;
}

static inline uint64_t pending_launches(size_t from, size_t to) {
    return pending_position(to) - pending_position(from);
}

/* The entries from one index up to another. */
struct piece {
    uint32_t from;
    uint32_t to;
};

static inline uint32_t pending_occurrences(uint16_t token, struct piece piece) {
    uint32_t count = 0;
    for (uint32_t i = piece.from; i < piece.to; i++) {
        count += pending.entries[i].token == token;
    }
    return count;
}

static inline uint64_t piece_gpu_ns(struct piece piece) {
    uint64_t ns = 0;
    for (uint32_t i = piece.from; i < piece.to; i++) {
        ns += pending.entries[i].kernel_ns;
    }
    return ns;
}

static inline bool pending_has_folded(uint16_t token) {
    return pending.folded_launches > 0 && pending.was_folded[token];
}

/* Adds an entry's own call to totals by kernel and region. */
static inline void entry_tally(const struct entry *entry, struct parts *parts) {
    bool is_launch = entry_is_launch(entry);
    if (is_launch) {
        struct part *kernel = parts_get(parts, entry->kernel);
        kernel->calls++;
        kernel->gpu_ns += entry->own_gpu_ns;
    }
    if (entry->region != SUBJECT_NONE) {
        struct part *region = parts_get(parts, entry->region);
        region->calls += is_launch;
        region->gpu_ns += is_launch ? entry->own_gpu_ns : 0;
        region->wait_ns += entry->own_wait_ns;
    }
}

#endif

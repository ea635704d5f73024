#include "stacks/ring.h"

#include "base/hooks.h"
#include "stacks/memory.h"

#define SMALL_SLOTS 2048
#define LARGE_SLOTS 32768
/* More events than other threads can have begun to write at one time. */
#define IN_FLIGHT 256

struct ring noted_calls = {.may_grow = true};
struct ring samples;

static struct ring_slot *slot_at(struct ring *ring, uint64_t index) {
    uint64_t large_from = LOAD(ring->large_from);
    return large_from && index >= large_from ? &ring->large[index % LARGE_SLOTS]
                                             : &LOAD(ring->small)[index % SMALL_SLOTS];
}

SLOW_PATH static bool make_small(struct ring *ring) {
    if (!atomic_exchange(&ring->began_small, true)) {
        STORE(ring->small, arena_alloc(&stacks_memory, SMALL_SLOTS * sizeof(struct ring_slot)));
    }
    return LOAD(ring->small);
}

SLOW_PATH static void grow(struct ring *ring) {
    if (!atomic_exchange(&ring->began_large, true) &&
        (ring->large = arena_alloc(&stacks_memory, LARGE_SLOTS * sizeof(struct ring_slot)))) {
        STORE(ring->large_from, LOAD(ring->written) + IN_FLIGHT);
    }
}

bool ring_add(struct ring *ring, struct sighting sighting) {
    if (UNLIKELY(!LOAD(ring->small)) && !make_small(ring)) {
        return false;
    }
    uint64_t words[SIGHTING_WORDS];
    memcpy(words, &sighting, sizeof words);
    uint64_t index = atomic_fetch_add(&ring->written, 1);
    struct ring_slot *slot = slot_at(ring, index);
    STORE(slot->number, 0);
    for (size_t i = 0; i < SIGHTING_WORDS; i++) {
        STORE(slot->words[i], words[i]);
    }
    STORE(slot->number, index + 1);
    if (index % IN_FLIGHT != 0 || !ring->may_grow) {
        return false;
    }
    uint64_t unread = excess(index, LOAD(ring->taken));
    if (unread >= SMALL_SLOTS / 2) {
        grow(ring);
    }
    return index % (LARGE_SLOTS / 4) == 0 && unread >= LARGE_SLOTS / 4;
}

bool ring_read(struct ring *ring, uint64_t *index, struct sighting *sighting) {
    uint64_t written = LOAD(ring->written);
    *index = greater(*index, excess(written, LOAD(ring->large_from) ? LARGE_SLOTS : SMALL_SLOTS));
    for (; *index < written; ++*index) {
        struct ring_slot *slot = slot_at(ring, *index);
        uint64_t number = LOAD(slot->number);
        uint64_t words[SIGHTING_WORDS];
        for (size_t i = 0; i < SIGHTING_WORDS; i++) {
            words[i] = LOAD(slot->words[i]);
        }
        if (number == *index + 1 && LOAD(slot->number) == number) {
            memcpy(sighting, words, sizeof words);
            return true;
        }
        if (*index + IN_FLIGHT > written) {
            break;
        }
    }
    return false;
}

static void reset_after_fork(void) {
    memset(&noted_calls, 0, sizeof noted_calls);
    memset(&samples, 0, sizeof samples);
    noted_calls.may_grow = true;
}
AFTER_FORK(reset_after_fork);

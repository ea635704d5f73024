#include "stacks/ring.h"

#include "base/hooks.h"

/* Each is a whole number of the arena's chunks. */
struct ring noted_calls = RING_OF(32768);
struct ring samples = RING_OF(16384);

uint64_t ring_add(struct ring *ring, struct sighting sighting) {
    struct ring_slot *slots = LOAD(ring->slots);
    if (UNLIKELY(!slots)) {
        /* The quota lets only one thread through. */
        if (!(slots = arena_alloc(&ring->memory, ring->memory.quota_bytes))) {
            return 0;
        }
        STORE(ring->slots, slots);
    }
    uint64_t words[SIGHTING_WORDS];
    memcpy(words, &sighting, sizeof words);
    uint64_t index = atomic_fetch_add(&ring->written, 1);
    struct ring_slot *slot = &slots[index & (ring->capacity - 1)];
    STORE(slot->number, 0);
    for (size_t i = 0; i < SIGHTING_WORDS; i++) {
        STORE(slot->words[i], words[i]);
    }
    STORE(slot->number, index + 1);
    return index;
}

bool ring_read(struct ring *ring, uint64_t *index, struct sighting *sighting) {
    uint64_t written = LOAD(ring->written);
    *index = greater(*index, excess(written, ring->capacity - 1));
    if (*index >= written) {
        return false;
    }
    struct ring_slot *slot = &LOAD(ring->slots)[*index & (ring->capacity - 1)];
    uint64_t number = LOAD(slot->number);
    uint64_t words[SIGHTING_WORDS];
    for (size_t i = 0; i < SIGHTING_WORDS; i++) {
        words[i] = LOAD(slot->words[i]);
    }
    memcpy(sighting, words, sizeof words);
    return number == *index + 1 && LOAD(slot->number) == number;
}

static void release(struct ring *ring) {
    STORE(ring->slots, NULL);
    STORE(ring->written, 0);
    arena_release(&ring->memory);
}

static void reset_after_fork(void) {
    release(&noted_calls);
    release(&samples);
}
AFTER_FORK(reset_after_fork);

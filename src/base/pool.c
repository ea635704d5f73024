#include "base/pool.h"

#include <stdio.h>
#include <stdlib.h>

#define SMALL_BYTES (MIB / 64)
#define FIRST_CAPACITY 8

struct pool_block {
    struct pool_block *next;
    bool is_arena;
    max_align_t bytes[];
};

struct lookup_entry {
    struct key key; /* its id is the hash */
    void *value;
};

static void *or_exit(void *memory) {
    if (!memory) {
        fputs("gputime: out of memory\n", stderr);
        exit(2);
    }
    return memory;
}

static void *add_block(struct pool *pool, size_t bytes, bool is_arena) {
    struct pool_block *block = or_exit(calloc(1, sizeof *block + bytes));
    block->next = pool->blocks;
    block->is_arena = is_arena;
    pool->blocks = block;
    return block->bytes;
}

struct arena *pool_arena(struct pool *pool) {
    if (!pool->arena || LOAD(pool->arena->used_bytes) + ARENA_CHUNK_BYTES > ARENA_MAX_BYTES) {
        pool->arena = add_block(pool, sizeof *pool->arena, true);
        pool->arena->quota_bytes = ARENA_MAX_BYTES;
    }
    return pool->arena;
}

void *pool_alloc(struct pool *pool, size_t count, size_t bytes) {
    size_t total = 0;
    if (__builtin_mul_overflow(count, bytes, &total) || total > PTRDIFF_MAX / 2) {
        return or_exit(NULL);
    }
#ifdef POOL_SEPARATE_BLOCKS
    /* For the fuzzer: AddressSanitizer sees no overrun inside an arena. */
    return add_block(pool, total, false);
#else
    return total > SMALL_BYTES ? add_block(pool, total, false)
                               : or_exit(arena_alloc(pool_arena(pool), total));
#endif
}

char *pool_text(struct pool *pool, const char *text) {
    size_t bytes = text ? strlen(text) + 1 : 0;
    return text ? memcpy(pool_alloc(pool, bytes, 1), text, bytes) : NULL;
}

void pool_release(struct pool *pool) {
    while (pool->blocks) {
        struct pool_block *block = pool->blocks;
        pool->blocks = block->next;
        if (block->is_arena) {
            arena_release((struct arena *)block->bytes);
        }
        free(block);
    }
    pool->arena = NULL;
}

void *pool_grow(struct pool *pool, void *items, size_t count, size_t bytes) {
    if (count == 0) {
        return pool_alloc(pool, FIRST_CAPACITY, bytes);
    }
    bool full = count >= FIRST_CAPACITY && (count & (count - 1)) == 0;
    return full ? memcpy(pool_alloc(pool, 2 * count, bytes), items, count * bytes) : items;
}

static struct lookup_entry **find_slot(const struct lookup *lookup, const struct key *key) {
    for (size_t at = key->id;; at++) {
        struct lookup_entry **slot = &lookup->slots[at & (lookup->capacity - 1)];
        if (!*slot || ((*slot)->key.id == key->id && key_equal(&(*slot)->key, key))) {
            return slot;
        }
    }
}

static void widen(struct lookup *lookup, struct pool *pool) {
    struct lookup old = *lookup;
    lookup->capacity = old.capacity ? 2 * old.capacity : 64;
    lookup->slots = pool_alloc(pool, lookup->capacity, sizeof(void *));
    for (size_t i = 0; i < old.capacity; i++) {
        if (old.slots[i]) {
            *find_slot(lookup, &old.slots[i]->key) = old.slots[i];
        }
    }
}

void **lookup_place(struct lookup *lookup, struct pool *pool, const void *first, const void *second,
                    const char *text) {
    if (2 * lookup->count >= lookup->capacity) {
        widen(lookup, pool);
    }
    struct key key = {first, second, text, text ? (uint32_t)strlen(text) : 0, 0};
    key.id = key_hash(&key);
    struct lookup_entry **slot = find_slot(lookup, &key);
    if (!*slot) {
        key.text = pool_text(pool, text);
        *slot = pool_alloc(pool, 1, sizeof **slot);
        (*slot)->key = key;
        lookup->count++;
    }
    return &(*slot)->value;
}

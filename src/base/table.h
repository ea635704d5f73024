/* A hash table that only grows, up to a fixed count. Any thread, without a lock. An entry is any
 * struct that begins with a struct key, and lives as long as the table. */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include "base/arena.h"
#include <stdbool.h>
#include <string.h>

/* Two words and a text; leave at zero what a table doesn't need. */
struct key {
    const void *first;
    const void *second;
    const char *text;
    uint32_t length;
    uint32_t id; /* set by the table: below its limit, and rising in order of insertion */
};

struct table {
    struct arena memory;
    uint32_t limit; /* a power of two */
    uint32_t entry_bytes;
    bool unlisted; /* it has no slots by id, so table_at must not be used */
    _Atomic uint32_t ids_used;
    _Atomic(_Atomic uint32_t *)
        slots; /* places in `memory`: 2 * limit by hash, then `limit` ordered by id */
};

#define TABLE_OF(type, count, quota) \
    { .memory = {.quota_bytes = (quota)}, .limit = (count), .entry_bytes = sizeof(type) }

#define UNLISTED_TABLE_OF(type, count, quota)                                              \
    {                                                                                      \
        .memory = {.quota_bytes = (quota)}, .limit = (count), .entry_bytes = sizeof(type), \
        .unlisted = true                                                                   \
    }

/* Adds a zeroed entry with a copy of the key and its text. NULL when the table is full. */
void *table_add(struct table *table, struct key key);

/* The entry with that id, or NULL: a lost race leaves a gap. */
void *table_at(struct table *table, uint32_t id);

/* Empties the table. No other thread may be using it. */
void table_release(struct table *table);

static inline uint32_t key_hash(const struct key *key) {
    const uint64_t odd = 0x9e3779b97f4a7c15;
    uint64_t hash = (uintptr_t)key->first * odd + (uintptr_t)key->second;
    uint32_t i = 0;
    for (uint64_t word; i + sizeof word <= key->length; i += (uint32_t)sizeof word) {
        memcpy(&word, key->text + i, sizeof word);
        hash = (hash ^ word) * odd;
        hash ^= hash >> 32;
    }
    for (; i < key->length; i++) {
        hash = hash * 131 + (unsigned char)key->text[i];
    }
    return (uint32_t)(((hash ^ (hash >> 32)) * odd) >> 32);
}

static inline bool key_equal(const struct key *a, const struct key *b) {
    return a->first == b->first && a->second == b->second && a->length == b->length &&
           (a->length == 0 || memcmp(a->text, b->text, a->length) == 0);
}

static inline void *table_find(struct table *table, struct key key) {
    _Atomic uint32_t *slots = LOAD(table->slots);
    if (UNLIKELY(!slots)) {
        return NULL;
    }
    for (uint32_t at = key_hash(&key);; at++) {
        struct key *entry = arena_at(&table->memory, LOAD(slots[at & (2 * table->limit - 1)]));
        if (!entry || key_equal(entry, &key)) {
            return entry;
        }
    }
}

static inline void *table_find_or_add(struct table *table, struct key key) {
    void *entry = table_find(table, key);
    return LIKELY(entry) ? entry : table_add(table, key);
}

#endif

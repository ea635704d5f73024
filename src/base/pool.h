/* Memory without a quota, freed all at once, and a hash table in it. One thread. For the command
 * only: it exits with status 2 when memory runs out, which the library must never do. */
#ifndef BASE_POOL_H
#define BASE_POOL_H

#include "base/table.h"

struct pool {
    struct pool_block *blocks;
    struct arena *arena;
};

/* Zeroed. */
void *pool_alloc(struct pool *pool, size_t count, size_t bytes);
/* NULL for NULL. */
char *pool_text(struct pool *pool, const char *text);
/* An arena with room for a whole histogram. */
struct arena *pool_arena(struct pool *pool);
void pool_release(struct pool *pool);

/* For an array of `count` items that only this call has grown: returns it with room for one more.
 */
void *pool_grow(struct pool *pool, void *items, size_t count, size_t bytes);

struct lookup {
    struct lookup_entry **slots;
    size_t capacity;
    size_t count;
};

/* The place of the key's value, which is NULL at first. It stays valid, and the text is copied. */
void **lookup_place(struct lookup *lookup, struct pool *pool, const void *first, const void *second,
                    const char *text);

#endif

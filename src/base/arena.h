/* Zeroed memory up to a fixed quota, straight from the kernel. Any thread. It takes no lock and
 * avoids malloc, whose lock may be held by a thread that a fatal signal has stopped. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include "base/counter.h"
#include <stdbool.h>
#include <stddef.h>

#define MIB ((size_t)1 << 20)
#define ARENA_CHUNK_BYTES ((size_t)32 << 10)
#define ARENA_MAX_BYTES (16 * MIB)
#define ARENA_FIRST_CHUNKS 64

typedef _Atomic(char *) arena_chunk;

struct arena {
    size_t quota_bytes; /* at most ARENA_MAX_BYTES */
    bool for_reports;   /* it draws on the pool that recording can't use up */
    _Atomic size_t used_bytes;
    /* Most arenas stay small, so the list of further chunks is mapped only when it is needed. */
    arena_chunk first_chunks[ARENA_FIRST_CHUNKS];
    _Atomic(arena_chunk *) further_chunks;
};

static inline arena_chunk *arena_chunk_at(struct arena *arena, size_t index) {
    return LIKELY(index < ARENA_FIRST_CHUNKS) ? &arena->first_chunks[index]
                                              : &LOAD(arena->further_chunks)[index];
}

/* Both return NULL when the quota or the pool is spent, or the kernel refuses. A size of whole
 * cache lines is aligned to one. */
void *arena_alloc(struct arena *arena, size_t bytes);
char *arena_copy_text(struct arena *arena, const char *text, size_t length);

/* The same as arena_alloc, for those who keep many references: a place is half the size of a
 * pointer. 0 stands for NULL. */
uint32_t arena_alloc_place(struct arena *arena, size_t bytes);

static inline void *arena_at(struct arena *arena, uint32_t place) {
    size_t offset = place - 1;
    return place ? LOAD(*arena_chunk_at(arena, offset / ARENA_CHUNK_BYTES)) +
                       offset % ARENA_CHUNK_BYTES
                 : NULL;
}

/* Frees everything. No other thread may be using the arena or its memory. */
void arena_release(struct arena *arena);

/* Bounds all arenas together, whatever their quotas add up to. There is no bound until
 * this is called, which must be before a second thread allocates. */
void arenas_limit(size_t recording_bytes, size_t report_bytes);

/* Whole pages outside any quota or pool; NULL when the kernel refuses. */
void *pages_map(size_t bytes);
void pages_unmap(void *memory, size_t bytes);

#endif

#include "base/arena.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#define CHUNK_LIST_BYTES (ARENA_MAX_BYTES / ARENA_CHUNK_BYTES * sizeof(arena_chunk))

static size_t round_up(size_t value, size_t step) {
    return (value + step - 1) / step * step;
}

static struct pool {
    size_t limit_bytes;
    _Atomic size_t used_bytes;
} recording = {.limit_bytes = SIZE_MAX}, reports = {.limit_bytes = SIZE_MAX};

void arenas_limit(size_t recording_bytes, size_t report_bytes) {
    recording.limit_bytes = recording_bytes;
    reports.limit_bytes = report_bytes;
}

void *pages_map(size_t bytes) {
    int saved_errno = errno;
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    errno = saved_errno;
    return memory == MAP_FAILED ? NULL : memory;
}

void pages_unmap(void *memory, size_t bytes) {
    int saved_errno = errno;
    munmap(memory, bytes);
    errno = saved_errno;
}

static struct pool *pool_of(const struct arena *arena) {
    return arena->for_reports ? &reports : &recording;
}

static char *pool_map(struct pool *pool, size_t bytes) {
    size_t used = LOAD(pool->used_bytes);
    do {
        if (bytes > excess(pool->limit_bytes, used)) {
            return NULL;
        }
    } while (!atomic_compare_exchange_weak(&pool->used_bytes, &used, used + bytes));
    char *memory = pages_map(bytes);
    if (!memory) {
        atomic_fetch_sub(&pool->used_bytes, bytes);
    }
    return memory;
}

static void pool_unmap(struct pool *pool, char *memory, size_t bytes) {
    pages_unmap(memory, bytes);
    atomic_fetch_sub(&pool->used_bytes, bytes);
}

static char *map_chunks(struct arena *arena, size_t first, size_t count) {
    char *memory = pool_map(pool_of(arena), count * ARENA_CHUNK_BYTES);
    if (!memory) {
        return NULL;
    }
    /* Only a single chunk can be raced for: a run of them belongs to one allocation. */
    char *winner = NULL;
    if (!atomic_compare_exchange_strong(arena_chunk_at(arena, first), &winner, memory)) {
        pool_unmap(pool_of(arena), memory, ARENA_CHUNK_BYTES);
        return winner;
    }
    for (size_t i = 1; i < count; i++) {
        STORE(*arena_chunk_at(arena, first + i), memory + i * ARENA_CHUNK_BYTES);
    }
    return memory;
}

static bool can_list_chunks(struct arena *arena, size_t bytes) {
    if (bytes <= ARENA_FIRST_CHUNKS * ARENA_CHUNK_BYTES || LOAD(arena->further_chunks)) {
        return true;
    }
    arena_chunk *none = NULL;
    arena_chunk *list = pages_map(CHUNK_LIST_BYTES);
    if (list && !atomic_compare_exchange_strong(&arena->further_chunks, &none, list)) {
        pages_unmap(list, CHUNK_LIST_BYTES);
    }
    return list;
}

uint32_t arena_alloc_place(struct arena *arena, size_t bytes) {
    if (bytes > arena->quota_bytes) {
        return 0;
    }
    bytes = round_up(bytes ? bytes : 1, bytes > ARENA_CHUNK_BYTES ? ARENA_CHUNK_BYTES : 16);
    size_t used = LOAD(arena->used_bytes);
    size_t start;
    do {
        start = bytes % CACHE_LINE_BYTES == 0 ? round_up(used, CACHE_LINE_BYTES) : used;
        start = start % ARENA_CHUNK_BYTES + bytes > ARENA_CHUNK_BYTES
                    ? round_up(start, ARENA_CHUNK_BYTES)
                    : start;
        if (start + bytes > arena->quota_bytes || !can_list_chunks(arena, start + bytes)) {
            return 0;
        }
    } while (!atomic_compare_exchange_weak(&arena->used_bytes, &used, start + bytes));

    size_t index = start / ARENA_CHUNK_BYTES;
    char *chunk = LOAD(*arena_chunk_at(arena, index));
    if (!chunk) {
        chunk = map_chunks(arena, index, round_up(bytes, ARENA_CHUNK_BYTES) / ARENA_CHUNK_BYTES);
    }
    return chunk ? (uint32_t)start + 1 : 0;
}

void *arena_alloc(struct arena *arena, size_t bytes) {
    return arena_at(arena, arena_alloc_place(arena, bytes));
}

char *arena_copy_text(struct arena *arena, const char *text, size_t length) {
    char *copy = arena_alloc(arena, length + 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

void arena_release(struct arena *arena) {
    for (size_t i = 0; i * ARENA_CHUNK_BYTES < LOAD(arena->used_bytes); i++) {
        char *chunk = atomic_exchange(arena_chunk_at(arena, i), NULL);
        if (chunk) {
            pool_unmap(pool_of(arena), chunk, ARENA_CHUNK_BYTES);
        }
    }
    STORE(arena->used_bytes, 0);
    arena_chunk *list = atomic_exchange(&arena->further_chunks, NULL);
    if (list) {
        pages_unmap(list, CHUNK_LIST_BYTES);
    }
}

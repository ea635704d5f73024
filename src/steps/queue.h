/* A queue with one writer and one reader, which may be different threads. It takes memory a page at
 * a time and reuses the pages that have been read, so it stays as small as its longest backlog. */
#ifndef STEPS_QUEUE_H
#define STEPS_QUEUE_H

#include "base/arena.h"

#define QUEUE_PAGE_ITEMS 512
#define QUEUE_PAGES 128
#define QUEUE_ITEM_BYTES 32

struct queue {
    counter added;
    counter taken;
    uint64_t pages_begun; /* these two are the writer's */
    uint64_t pages_reused;
    char *pages[QUEUE_PAGES];
};

static inline uint64_t queue_length(const struct queue *queue) {
    return LOAD(queue->added) - LOAD(queue->taken);
}

static inline void *queue_item(const struct queue *queue, uint64_t index) {
    return queue->pages[index / QUEUE_PAGE_ITEMS % QUEUE_PAGES] +
           index % QUEUE_PAGE_ITEMS * QUEUE_ITEM_BYTES;
}

/* The place for one more item, or NULL if there is no room. Fill it, and call queue_publish. */
static inline void *queue_reserve(struct queue *queue, struct arena *memory) {
    uint64_t index = LOAD(queue->added);
    if (UNLIKELY(index == queue->pages_begun * QUEUE_PAGE_ITEMS)) {
        char *page = NULL;
        if (queue->pages_reused < LOAD(queue->taken) / QUEUE_PAGE_ITEMS) {
            page = queue->pages[queue->pages_reused++ % QUEUE_PAGES];
        } else if (queue->pages_begun - queue->pages_reused < QUEUE_PAGES) {
            page = arena_alloc(memory, (size_t)QUEUE_PAGE_ITEMS * QUEUE_ITEM_BYTES);
        }
        if (!page) {
            return NULL;
        }
        queue->pages[queue->pages_begun++ % QUEUE_PAGES] = page;
    }
    return queue_item(queue, index);
}

static inline void queue_publish(struct queue *queue) {
    counter_add_own(&queue->added, 1);
}

/* The oldest item, or NULL. It is valid until queue_take. */
static inline const void *queue_peek(const struct queue *queue) {
    return queue_length(queue) > 0 ? queue_item(queue, LOAD(queue->taken)) : NULL;
}

static inline void queue_take(struct queue *queue) {
    counter_add_own(&queue->taken, 1);
}

#endif

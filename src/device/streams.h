/* From a stream to its context, without a driver call once the pair is known. A cache belongs to
 * one thread. */
#ifndef DEVICE_STREAMS_H
#define DEVICE_STREAMS_H

#include "device/context.h"

#define STREAM_CACHE 16
#define STREAM_LIVES 1024

struct known_stream {
    CUstream stream;
    struct context *context;
    uint64_t serial;
    uint32_t life;
};

struct stream_cache {
    struct known_stream known[STREAM_CACHE];
    unsigned next_replaced;
    _Atomic(CUcontext) current; /* the thread's, or NULL if not known. Any thread may read it */
};

/* The driver reuses a destroyed stream's handle; this count tells the two streams apart. Handles
 * that share a count only cost each other a look-up. */
extern _Atomic uint32_t stream_lives[STREAM_LIVES];

static inline uint32_t stream_hash(CUstream stream) {
    return (uint32_t)(((uintptr_t)stream * UINT64_C(0x9e3779b97f4a7c15)) >> 40);
}

static inline uint32_t stream_life(CUstream stream) {
    return LOAD(stream_lives[stream_hash(stream) % STREAM_LIVES]);
}

/* NULL if the driver must be asked. */
static inline struct context *stream_cached_context(const struct stream_cache *cache,
                                                    CUstream stream) {
    for (const struct known_stream *known = cache->known; known < cache->known + STREAM_CACHE;
         known++) {
        if (known->stream == stream) {
            bool fresh =
                known->life == stream_life(stream) && known->serial == LOAD(known->context->serial);
            return fresh ? known->context : NULL;
        }
    }
    return NULL;
}

/* `cache` may be NULL. Not for a stream that is being captured. */
struct context *stream_find_context(struct stream_cache *cache, CUstream stream);

void streams_forget(struct stream_cache *cache);
void stream_destroyed(CUstream stream);

/* The thread's current context has become `handle`, or NULL for one that is not known. */
void streams_context_changed(struct stream_cache *cache, CUcontext handle);

#endif

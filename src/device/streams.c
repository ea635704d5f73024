#include "device/streams.h"

#include <string.h>

_Atomic uint32_t stream_lives[STREAM_LIVES];

static struct known_stream *place_for(struct stream_cache *cache, CUstream stream) {
    for (size_t i = 0; i < STREAM_CACHE; i++) {
        if (cache->known[i].stream == stream) {
            return &cache->known[i];
        }
    }
    return &cache->known[cache->next_replaced++ % STREAM_CACHE];
}

struct context *stream_find_context(struct stream_cache *cache, CUstream stream) {
    uint32_t life = stream_life(stream);
    struct context *context = context_get(context_handle_of(stream));
    uint64_t serial = context ? LOAD(context->serial) : 0;
    if (cache && serial != 0) {
        if (driver_stream_is_default(stream)) {
            STORE(cache->current, LOAD(context->handle));
        }
        *place_for(cache, stream) = (struct known_stream){stream, context, serial, life};
    }
    return context;
}

void streams_forget(struct stream_cache *cache) {
    memset(cache->known, 0, sizeof cache->known);
    STORE(cache->current, NULL);
}

void stream_destroyed(CUstream stream) {
    atomic_fetch_add(&stream_lives[stream_hash(stream) % STREAM_LIVES], 1);
}

void streams_context_changed(struct stream_cache *cache, CUcontext handle) {
    STORE(cache->current, handle);
    for (size_t i = 0; i < STREAM_CACHE; i++) {
        struct known_stream *known = &cache->known[i];
        if (driver_stream_is_default(known->stream) &&
            (!handle || LOAD(known->context->handle) != handle)) {
            known->serial = UINT64_MAX;
        }
    }
}

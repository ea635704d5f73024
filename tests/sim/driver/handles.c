/* Handles. The most recently destroyed one of a kind is the next to be handed out, which is the
 * worst case for a caller that keeps data under a handle's value. */
#include "driver.h"

/* Unlikely to be what a stray pointer points to. */
#define FIRST_TAG UINT64_C(0x67707573696d0000)
#define FIRST_VALID_ADDRESS 4096

static struct {
    const char *stale, *invalid;
    CUresult error;
    struct object *all, *free;
} pools[KIND_COUNT] = {
#define POOL(noun, code) \
    { .stale = "stale " noun, .invalid = "invalid " noun, .error = code }
    [KIND_CONTEXT] = POOL("context", CUDA_ERROR_INVALID_CONTEXT),
    [KIND_STREAM] = POOL("stream", CUDA_ERROR_INVALID_HANDLE),
    [KIND_EVENT] = POOL("event", CUDA_ERROR_INVALID_HANDLE),
    [KIND_MODULE] = POOL("module", CUDA_ERROR_INVALID_HANDLE),
    [KIND_LIBRARY] = POOL("library", CUDA_ERROR_INVALID_HANDLE),
    [KIND_FUNCTION] = POOL("function", CUDA_ERROR_INVALID_HANDLE),
    [KIND_KERNEL] = POOL("kernel", CUDA_ERROR_INVALID_HANDLE),
    [KIND_ARRAY] = POOL("array", CUDA_ERROR_INVALID_HANDLE),
    [KIND_GRAPH] = POOL("graph", CUDA_ERROR_INVALID_VALUE),
    [KIND_NODE] = POOL("graph node", CUDA_ERROR_INVALID_VALUE),
    [KIND_EXEC] = POOL("executable graph", CUDA_ERROR_INVALID_VALUE),
};

uint64_t next_id(void) {
    static uint64_t last;
    return ++last;
}

void *object_new(enum kind kind, size_t bytes, CUcontext context, void (*clean)(void *)) {
    struct object *object = pools[kind].free;
    if (object) {
        pools[kind].free = object->next_free;
        memset(object + 1, 0, bytes - sizeof *object);
    } else {
        object = allocate(bytes);
        object->tag = FIRST_TAG + kind;
        object->next_of_kind = pools[kind].all;
        pools[kind].all = object;
    }
    object->id = next_id();
    object->context = context;
    object->clean = clean;
    return object;
}

void object_destroy(void *handle) {
    struct object *object = handle;
    if (object->clean) {
        object->clean(object);
    }
    object->id = 0;
    object->next_free = pools[object->tag - FIRST_TAG].free;
    pools[object->tag - FIRST_TAG].free = object;
}

void *object_next(enum kind kind, void *handle) {
    struct object *object = handle ? ((struct object *)handle)->next_of_kind : pools[kind].all;
    while (object && object->id == 0) {
        object = object->next_of_kind;
    }
    return object;
}

void objects_destroy_in(CUcontext context) {
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        for (struct object *object = NULL; (object = object_next(kind, object));) {
            if (object->context == context) {
                object_destroy(object);
            }
        }
    }
}

bool object_is(const void *handle, enum kind kind) {
    uintptr_t address = (uintptr_t)handle;
    return address >= FIRST_VALID_ADDRESS && address % _Alignof(struct object) == 0 &&
           ((const struct object *)handle)->tag == FIRST_TAG + kind;
}

CUresult object_check(const void *handle, enum kind kind) {
    if (!object_is(handle, kind)) {
        return refuse(pools[kind].error, pools[kind].invalid);
    }
    if (((const struct object *)handle)->id == 0) {
        return refuse(pools[kind].error, pools[kind].stale);
    }
    return CUDA_SUCCESS;
}

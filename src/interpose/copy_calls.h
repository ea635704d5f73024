/* The rows of calls.h for copies and memsets. The forms older than CUDA 3.2 have 32-bit addresses,
 * and are left alone. */
#ifndef INTERPOSE_COPY_CALLS_H
#define INTERPOSE_COPY_CALLS_H

/* clang-format off */
#define SPREAD(...) __VA_ARGS__

/* A call that blocks, and its twin that takes a stream as well. Names are given without "cuMem":
 * on their way through these macros, cuda.h's would rename them. */
#define BLOCKING_COPY(X, name, suffix, since, parameters, arguments, ...)                          \
    X(cuMem##name, suffix, since, PTDS, copy, parameters, arguments, .synchronous = true, __VA_ARGS__)
#define STREAM_COPY(X, name, suffix, since, parameters, arguments, ...)                            \
    X(cuMem##name, suffix, since, PTSZ, copy, (SPREAD parameters, CUstream stream),                \
      (SPREAD arguments, stream), .stream = stream, __VA_ARGS__)
#define BOTH_COPIES(X, name, ...)                                                                  \
    BLOCKING_COPY(X, name, __VA_ARGS__) STREAM_COPY(X, name##Async, __VA_ARGS__)

#define MEMSETS(X, name, parameters, arguments, size)                                              \
    BLOCKING_COPY(X, name, _v2, 3020, parameters, arguments,                                       \
                  .form = FORM_FILL, .transfer.bytes = size)                                       \
    STREAM_COPY(X, name##Async, , 3020, parameters, arguments,                                     \
                .form = FORM_FILL, .transfer.bytes = size)
#define MEMSETS_OF(X, bits, type)                                                                  \
    MEMSETS(X, setD##bits, (CUdeviceptr to, type value, size_t count), (to, value, count),         \
            count * sizeof value)                                                                  \
    MEMSETS(X, setD2D##bits,                                                                       \
            (CUdeviceptr to, size_t pitch, type value, size_t width, size_t height),               \
            (to, pitch, value, width, height), width * height * sizeof value)

#define FROM_HOST .transfer = {.from = {PLACE_HOST, (uintptr_t)from}, .bytes = size}
#define TO_HOST .transfer = {.to = {PLACE_HOST, (uintptr_t)to}, .bytes = size}

#define BATCH_PARAMETERS CUdeviceptr *to, CUdeviceptr *from, size_t *lengths, size_t copies,       \
    void *attributes, size_t *indexes, size_t attribute_count
#define BATCH_ARGUMENTS to, from, lengths, copies, attributes, indexes, attribute_count
#define BATCH .form = FORM_BATCH, .count = copies, .targets = to, .sources = from, .sizes = lengths
#define BATCH_3D .form = FORM_BATCH_3D, .count = copies, .operations = list

#define COPY_CALLS(X)                                                                              \
    BOTH_COPIES(X, cpy, , 4000, (CUdeviceptr to, CUdeviceptr from, size_t size),                   \
                (to, from, size), .transfer = {{PLACE_EITHER, to}, {PLACE_EITHER, from}, size})    \
    BOTH_COPIES(X, cpyHtoD, _v2, 3020, (CUdeviceptr to, const void *from, size_t size),            \
                (to, from, size), FROM_HOST)                                                       \
    BOTH_COPIES(X, cpyDtoH, _v2, 3020, (void *to, CUdeviceptr from, size_t size),                  \
                (to, from, size), TO_HOST)                                                         \
    BOTH_COPIES(X, cpyDtoD, _v2, 3020, (CUdeviceptr to, CUdeviceptr from, size_t size),            \
                (to, from, size), .transfer.bytes = size)                                          \
    BOTH_COPIES(X, cpyPeer, , 4000,                                                                \
                (CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,   \
                 size_t size), (to, to_context, from, from_context, size),                         \
                .form = FORM_PEER, .transfer.bytes = size)                                         \
    BOTH_COPIES(X, cpyHtoA, _v2, 3020, (CUarray to, size_t at, const void *from, size_t size),     \
                (to, at, from, size), FROM_HOST)                                                   \
    BOTH_COPIES(X, cpyAtoH, _v2, 3020, (void *to, CUarray from, size_t at, size_t size),           \
                (to, from, at, size), TO_HOST)                                                     \
    BLOCKING_COPY(X, cpyDtoA, _v2, 3020,                                                           \
                  (CUarray to, size_t at, CUdeviceptr from, size_t size), (to, at, from, size),    \
                  .transfer.bytes = size)                                                          \
    BLOCKING_COPY(X, cpyAtoD, _v2, 3020,                                                           \
                  (CUdeviceptr to, CUarray from, size_t at, size_t size), (to, from, at, size),    \
                  .transfer.bytes = size)                                                          \
    BLOCKING_COPY(X, cpyAtoA, _v2, 3020,                                                           \
                  (CUarray to, size_t to_at, CUarray from, size_t from_at, size_t size),           \
                  (to, to_at, from, from_at, size), .transfer.bytes = size)                        \
    BOTH_COPIES(X, cpy2D, _v2, 3020, (const CUDA_MEMCPY2D *shape), (shape),                        \
                .transfer = transfer_of_2d(shape))                                                 \
    BLOCKING_COPY(X, cpy2DUnaligned, _v2, 3020, (const CUDA_MEMCPY2D *shape), (shape),             \
                  .transfer = transfer_of_2d(shape))                                               \
    BOTH_COPIES(X, cpy3D, _v2, 3020, (const CUDA_MEMCPY3D *shape), (shape),                        \
                .transfer = transfer_of_3d(shape))                                                 \
    BOTH_COPIES(X, cpy3DPeer, , 4000, (const CUDA_MEMCPY3D_PEER *shape), (shape),                  \
                .form = FORM_PEER, .transfer = transfer_of_3d_peer(shape))                         \
    STREAM_COPY(X, cpyBatchAsync, , 12080, (BATCH_PARAMETERS, size_t *failed),                     \
                (BATCH_ARGUMENTS, failed), BATCH)                                                  \
    STREAM_COPY(X, cpyBatchAsync, _v2, 13000, (BATCH_PARAMETERS), (BATCH_ARGUMENTS), BATCH)        \
    STREAM_COPY(X, cpy3DBatchAsync, , 12080,                                                       \
                (size_t copies, void *list, size_t *failed, unsigned long long flags),             \
                (copies, list, failed, flags), BATCH_3D)                                           \
    STREAM_COPY(X, cpy3DBatchAsync, _v2, 13000,                                                    \
                (size_t copies, void *list, unsigned long long flags), (copies, list, flags),      \
                BATCH_3D)                                                                          \
    STREAM_COPY(X, cpyWithAttributesAsync, , 13020,                                                \
                (CUdeviceptr to, CUdeviceptr from, size_t size, void *attributes),                 \
                (to, from, size, attributes),                                                      \
                .transfer = {{PLACE_EITHER, to}, {PLACE_EITHER, from}, size})                      \
    STREAM_COPY(X, cpy3DWithAttributesAsync, , 13020, (void *list, unsigned long long flags),      \
                (list, flags), .form = FORM_BATCH_3D, .count = 1, .operations = list)              \
    X(cuFabricCpyBatchAsync, , 13050, PTSZ, copy,                                                  \
      (size_t copies, void *list, unsigned long long flags, CUstream stream),                      \
      (copies, list, flags, stream), .stream = stream, .form = FORM_PEER,                          \
      .transfer.bytes = fabric_batch_bytes(list, copies))                                          \
    MEMSETS_OF(X, 8, unsigned char) MEMSETS_OF(X, 16, unsigned short) MEMSETS_OF(X, 32, unsigned)
/* clang-format on */

#endif

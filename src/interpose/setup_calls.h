/* The rows of calls.h for calls that prepare work, and in which a thread can spend a long time:
 * they allocate or free memory, load or compile code, or change a graph. */
#ifndef INTERPOSE_SETUP_CALLS_H
#define INTERPOSE_SETUP_CALLS_H

/* clang-format off */
#define JIT_PARAMETERS unsigned count, CUjit_option *options, void **values
#define JIT_ARGUMENTS count, options, values
#define LIBRARY_PARAMETERS CUjit_option *jit_options, void **jit_values, unsigned jit_count,       \
    void *options, void **values, unsigned count
#define LIBRARY_ARGUMENTS jit_options, jit_values, jit_count, options, values, count

#define MEMORY_CALLS(X)                                                                            \
    X(cuMemAlloc, _v2, 3020, ONE, wait, (CUdeviceptr *memory, size_t size), (memory, size),        \
      .kind = WAIT_ALLOCATE)                                                                       \
    X(cuMemAllocPitch, _v2, 3020, ONE, wait,                                                       \
      (CUdeviceptr *memory, size_t *pitch, size_t width, size_t height, unsigned element),         \
      (memory, pitch, width, height, element), .kind = WAIT_ALLOCATE)                              \
    X(cuMemAllocManaged, , 6000, ONE, wait, (CUdeviceptr *memory, size_t size, unsigned flags),    \
      (memory, size, flags), .kind = WAIT_ALLOCATE)                                                \
    X(cuMemAllocHost, _v2, 3020, ONE, wait, (void **memory, size_t size), (memory, size),          \
      .kind = WAIT_ALLOCATE)                                                                       \
    X(cuMemHostAlloc, , 2020, ONE, wait, (void **memory, size_t size, unsigned flags),             \
      (memory, size, flags), .kind = WAIT_ALLOCATE)                                                \
    X(cuMemHostRegister, _v2, 6050, ONE, wait, (void *memory, size_t size, unsigned flags),        \
      (memory, size, flags), .kind = WAIT_ALLOCATE)                                                \
    X(cuMemAllocAsync, , 11020, PTSZ, wait, (CUdeviceptr *memory, size_t size, CUstream stream),   \
      (memory, size, stream), .kind = WAIT_ALLOCATE, .pooled = true)                               \
    X(cuMemAllocFromPoolAsync, , 11020, PTSZ, wait,                                                \
      (CUdeviceptr *memory, size_t size, CUmemoryPool pool, CUstream stream),                      \
      (memory, size, pool, stream), .kind = WAIT_ALLOCATE, .pooled = true)                         \
    X(cuMemAddressReserve, , 10020, ONE, wait,                                                     \
      (CUdeviceptr *memory, size_t size, size_t alignment, CUdeviceptr at,                         \
       unsigned long long flags), (memory, size, alignment, at, flags), .kind = WAIT_ALLOCATE)     \
    X(cuMemCreate, , 10020, ONE, wait,                                                             \
      (unsigned long long *made, size_t size, const void *properties, unsigned long long flags),   \
      (made, size, properties, flags), .kind = WAIT_ALLOCATE)                                      \
    X(cuMemMap, , 10020, ONE, wait,                                                                \
      (CUdeviceptr memory, size_t size, size_t offset, unsigned long long handle,                  \
       unsigned long long flags), (memory, size, offset, handle, flags), .kind = WAIT_ALLOCATE)    \
    X(cuMemSetAccess, , 10020, ONE, wait,                                                          \
      (CUdeviceptr memory, size_t size, const void *access, size_t count),                         \
      (memory, size, access, count), .kind = WAIT_ALLOCATE)                                        \
    X(cuMemFree, _v2, 3020, ONE, wait, (CUdeviceptr memory), (memory), .kind = WAIT_FREE)          \
    X(cuMemFreeHost, , 2000, ONE, wait, (void *memory), (memory), .kind = WAIT_FREE)               \
    X(cuMemHostUnregister, , 4000, ONE, wait, (void *memory), (memory), .kind = WAIT_FREE)         \
    X(cuMemFreeAsync, , 11020, PTSZ, wait, (CUdeviceptr memory, CUstream stream),                  \
      (memory, stream), .kind = WAIT_FREE, .pooled = true)                                         \
    X(cuMemPoolTrimTo, , 11020, ONE, wait, (CUmemoryPool pool, size_t kept), (pool, kept),         \
      .kind = WAIT_FREE)                                                                           \
    X(cuMemUnmap, , 10020, ONE, wait, (CUdeviceptr memory, size_t size), (memory, size),           \
      .kind = WAIT_FREE)                                                                           \
    X(cuMemRelease, , 10020, ONE, wait, (unsigned long long handle), (handle), .kind = WAIT_FREE)  \
    X(cuMemAddressFree, , 10020, ONE, wait, (CUdeviceptr memory, size_t size), (memory, size),     \
      .kind = WAIT_FREE)

#define LOADING_CALLS(X)                                                                           \
    X(cuModuleLoad, , 2000, ONE, loading, (CUmodule *module, const char *path), (module, path),    \
      .made = module, .path = path)                                                                \
    X(cuModuleLoadData, , 2000, ONE, loading, (CUmodule *module, const void *image),               \
      (module, image), .made = module, .image = image)                                             \
    X(cuModuleLoadFatBinary, , 2000, ONE, loading, (CUmodule *module, const void *image),          \
      (module, image), .made = module, .image = image)                                             \
    X(cuModuleLoadDataEx, , 2010, ONE, loading,                                                    \
      (CUmodule *module, const void *image, JIT_PARAMETERS), (module, image, JIT_ARGUMENTS),       \
      .made = module, .image = image)                                                              \
    X(cuLibraryLoadData, , 12000, ONE, loading,                                                    \
      (void *library, const void *image, LIBRARY_PARAMETERS), (library, image, LIBRARY_ARGUMENTS), \
      .made = library, .image = image)                                                             \
    X(cuLibraryLoadFromFile, , 12000, ONE, loading,                                                \
      (void *library, const char *path, LIBRARY_PARAMETERS), (library, path, LIBRARY_ARGUMENTS),   \
      .made = library, .path = path)                                                               \
    X(cuFuncLoad, , 12040, ONE, wait, (CUfunction function), (function), .kind = WAIT_LOAD)        \
    X(cuLinkAddData, _v2, 6050, ONE, wait,                                                         \
      (CUlinkState link, CUjitInputType type, void *data, size_t size, const char *name,           \
       JIT_PARAMETERS), (link, type, data, size, name, JIT_ARGUMENTS), .kind = WAIT_LOAD)          \
    X(cuLinkAddFile, _v2, 6050, ONE, wait,                                                         \
      (CUlinkState link, CUjitInputType type, const char *path, JIT_PARAMETERS),                   \
      (link, type, path, JIT_ARGUMENTS), .kind = WAIT_LOAD)                                        \
    X(cuLinkComplete, , 5050, ONE, wait, (CUlinkState link, void **image, size_t *size),           \
      (link, image, size), .kind = WAIT_LOAD)

#define INSTANTIATE(X, suffix, since)                                                              \
    X(cuGraphInstantiate, suffix, since, ONE, building,                                            \
      (CUgraphExec *made, CUgraph graph, CUgraphNode *failed, char *log, size_t log_size),         \
      (made, graph, failed, log, log_size), .made = made, .graph = graph)
#define UPDATE_NODE(X, name, suffix, since)                                                        \
    X(cuGraphExec##name, suffix, since, ONE, wait,                                                 \
      (CUgraphExec updated, CUgraphNode node, void *parameters), (updated, node, parameters),      \
      .kind = WAIT_GRAPH)

#define GRAPH_CALLS(X)                                                                             \
    INSTANTIATE(X, , 10000)                                                                        \
    INSTANTIATE(X, _v2, 11000)                                                                     \
    X(cuGraphInstantiateWithFlags, , 11040, ONE, building,                                         \
      (CUgraphExec *made, CUgraph graph, unsigned long long flags), (made, graph, flags),          \
      .made = made, .graph = graph)                                                                \
    X(cuGraphInstantiateWithParams, , 12000, PTSZ, building,                                       \
      (CUgraphExec *made, CUgraph graph, void *options), (made, graph, options),                   \
      .made = made, .graph = graph)                                                                \
    X(cuGraphExecUpdate, , 10020, ONE, building,                                                   \
      (CUgraphExec updated, CUgraph graph, CUgraphNode *failed, void *outcome),                    \
      (updated, graph, failed, outcome), .updated = updated, .graph = graph)                       \
    X(cuGraphExecUpdate, _v2, 12000, ONE, building,                                                \
      (CUgraphExec updated, CUgraph graph, void *outcome), (updated, graph, outcome),              \
      .updated = updated, .graph = graph)                                                          \
    UPDATE_NODE(X, KernelNodeSetParams, , 10010)                                                   \
    UPDATE_NODE(X, KernelNodeSetParams, _v2, 12000)                                                \
    UPDATE_NODE(X, NodeSetParams, , 12020)                                                         \
    X(cuGraphUpload, , 11010, PTSZ, wait, (CUgraphExec graph, CUstream stream), (graph, stream),   \
      .kind = WAIT_GRAPH)
/* clang-format on */

#endif

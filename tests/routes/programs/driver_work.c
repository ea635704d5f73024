/* driver_work ROUTE legacy|ptsz LAUNCH WAIT: the work of runtime_work.c through the driver API.
 * ROUTE is linked, default (dlsym with RTLD_DEFAULT), dlsym, cuGetProcAddress or
 * cuGetProcAddress_v2. */
#define __CUDA_API_VERSION_INTERNAL
#include "expect.h"

#include <cuda.h>
#include <gpusim.h>
#include <stdbool.h>

static const char *route;
static bool per_thread;

static void *look_up(const char *name, const char *symbol, int version) {
    void *library = is(route, "default") ? RTLD_DEFAULT : dlopen("libcuda.so.1", RTLD_NOW);
    cuuint64_t flags = per_thread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : 0;
    void *found = NULL;
    if (is(route, "cuGetProcAddress")) {
        __typeof__(cuGetProcAddress) *get = dlsym(library, route);
        CHECK(get("cuGetProcAddress", (void **)&get, 11030, 0));
        CHECK(get(name, &found, version, flags));
    } else if (is(route, "cuGetProcAddress_v2")) {
        __typeof__(cuGetProcAddress_v2) *get = dlsym(library, route);
        CHECK(get("cuGetProcAddress", (void **)&get, 12000, 0, NULL));
        CHECK(get(name, &found, version, flags, NULL));
    } else {
        found = dlsym(library, symbol);
    }
    EXPECT(found);
    return found;
}

#ifdef LINKED
#define FOUND(name, symbol, version, ...)      \
    (is(route, "linked") ? symbol(__VA_ARGS__) \
                         : ((__typeof__(&symbol))look_up(#name, #symbol, version))(__VA_ARGS__))
#else
#define FOUND(name, symbol, version, ...) \
    ((__typeof__(&symbol))look_up(#name, #symbol, version))(__VA_ARGS__)
#endif

#define CALL(name, ...) CHECK(FOUND(name, name, 11080, __VA_ARGS__))
#define STREAM_CALL_AT(version, name, ...)                            \
    CHECK(per_thread ? FOUND(name, name##_ptsz, version, __VA_ARGS__) \
                     : FOUND(name, name, version, __VA_ARGS__))
#define STREAM_CALL(name, ...) STREAM_CALL_AT(11080, name, __VA_ARGS__)

/* cuda.h declares these only under the names of their twins. */
__typeof__(cuLaunchKernel) cuLaunchKernel_ptsz;
__typeof__(cuLaunchKernelEx) cuLaunchKernelEx_ptsz;
__typeof__(cuLaunchCooperativeKernel) cuLaunchCooperativeKernel_ptsz;
__typeof__(cuGraphLaunch) cuGraphLaunch_ptsz;
__typeof__(cuStreamSynchronize) cuStreamSynchronize_ptsz;
__typeof__(cuEventRecord) cuEventRecord_ptsz;

static CUgraphExec graph_of(CUfunction function, void **parameters) {
    CUDA_KERNEL_NODE_PARAMS_v1 kernel = {function, 1, 1, 1, 1, 1, 1, 0, parameters, NULL};
    CUgraph graph;
    CUgraphNode node;
    CUgraphExec executable;
    CALL(cuGraphCreate, &graph, 0);
    CALL(cuGraphAddKernelNode, &node, graph, NULL, 0, (void *)&kernel);
    CALL(cuGraphInstantiateWithFlags, &executable, graph, 0);
    return executable;
}

static void launch(const char *call, CUfunction function, CUstream stream, uint64_t ns) {
    void *parameters[] = {&ns};
    if (is(call, "cuLaunchKernel")) {
        STREAM_CALL(cuLaunchKernel, function, 1, 1, 1, 1, 1, 1, 0, stream, parameters, NULL);
    } else if (is(call, "cuLaunchCooperativeKernel")) {
        STREAM_CALL(cuLaunchCooperativeKernel, function, 1, 1, 1, 1, 1, 1, 0, stream, parameters);
    } else if (is(call, "cuLaunchKernelEx")) {
        CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, stream, NULL, 0};
        STREAM_CALL(cuLaunchKernelEx, &config, function, parameters, NULL);
    } else {
        EXPECT(is(call, "cuGraphLaunch"));
        CUgraphExec graph = graph_of(function, parameters);
        STREAM_CALL(cuGraphLaunch, graph, stream);
    }
}

static void wait_in(const char *call, CUcontext context) {
    if (is(call, "cuStreamSynchronize")) {
        STREAM_CALL(cuStreamSynchronize, NULL);
    } else if (is(call, "cuEventSynchronize")) {
        CUevent event;
        CALL(cuEventCreate, &event, 0);
        STREAM_CALL(cuEventRecord, event, NULL);
        CALL(cuEventSynchronize, event);
    } else if (is(call, "cuCtxSynchronize_v2")) {
        /* With none current, only the argument can say which context is meant. */
        CALL(cuCtxSetCurrent, NULL);
        CHECK(FOUND(cuCtxSynchronize, cuCtxSynchronize_v2, 13000, context));
        CALL(cuCtxSetCurrent, context);
    } else {
        EXPECT(is(call, "cuCtxSynchronize"));
        CHECK(FOUND(cuCtxSynchronize, cuCtxSynchronize, 2000, ));
    }
}

int main(int argc, char **argv) {
    EXPECT(argc == 5);
    route = argv[1];
    per_thread = is(argv[2], "ptsz");
    CUcontext context;
    CUmodule module;
    CUfunction background;
    CUfunction function;
    CUstream blocking;
    CALL(cuInit, 0);
    CALL(cuDevicePrimaryCtxRetain, &context, 0);
    CALL(cuCtxSetCurrent, context);
    CALL(cuModuleLoadData, &module, ".version 6.0");
    CALL(cuModuleGetFunction, &background, module, "spin_background");
    CALL(cuModuleGetFunction, &function, module, "spin");
    CALL(cuStreamCreate, &blocking, 0);
    uint64_t start_ns = gpusim_now();
    launch("cuLaunchKernel", background, blocking, 50 * MS);
    for (uint64_t ms = 1; ms <= 3; ms++) {
        launch(argv[3], function, NULL, ms * MS);
    }
    wait_in(argv[4], context);
    printf("%d ms\n", (int)((gpusim_now() - start_ns) / MS));
    wait_in("cuCtxSynchronize", context);
    return 0;
}

/* Calls of CUDA releases that may be newer than the headers, and calls that only prepare work. */
#include "later_cuda.h"
#include "scenario.h"

#include <string.h>

#define LOOK_UP(name, ...) ((CUresult(*)(__VA_ARGS__))look_up(#name))

static void *look_up(const char *name) {
    int version;
    void *function;
    CHECK(cuDriverGetVersion(&version));
    CHECK(cuGetProcAddress(name, &function, version, 0, NULL));
    CHECK(function == NULL);
    return function;
}

/* One launch, two in a capture that begins as the argument says, and one more. */
SCENARIO(capture) {
    use_device(0);
    CUstream stream = new_stream();
    CUfunction kernel = spin_kernel("spin");
    CUgraph graph;
    spin(kernel, stream, MS);
    if (strcmp(text_argument(0), "graphics") == 0) {
        CHECK(LOOK_UP(cuStreamBeginCaptureToCig, CUstream, void *)(stream, &graph));
        spin(kernel, stream, MS);
        spin(kernel, stream, MS);
        CHECK(LOOK_UP(cuStreamEndCaptureToCig, CUstream)(stream));
    } else {
        CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
        spin(kernel, stream, MS);
        spin(kernel, stream, MS);
        CHECK(cuStreamEndCapture(stream, &graph));
        CHECK(strcmp(text_argument(0), "unknown") == 0
                  ? (CUresult)gpusim_begin_unknown_capture(stream)
                  : LOOK_UP(cuStreamBeginRecaptureToGraph, CUstream, CUstreamCaptureMode, CUgraph,
                            void *,
                            void *)(stream, CU_STREAM_CAPTURE_MODE_GLOBAL, graph, NULL, NULL));
        spin(kernel, stream, MS);
        spin(kernel, stream, MS);
        CHECK(cuStreamEndCapture(stream, &graph));
        size_t nodes;
        CHECK(cuGraphGetNodes(graph, NULL, &nodes));
        CHECK(nodes != 2);
    }
    spin(kernel, stream, MS);
    CHECK(cuStreamSynchronize(stream));
}

SCENARIO(copies) {
    use_device(0);
    CUstream stream = new_stream();
    CUdeviceptr device;
    void *host;
    CHECK(cuMemAlloc(&device, 1 << 20));
    CHECK(cuMemAllocHost(&host, 1 << 20));
    CUmemcpyAttributes order = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    CHECK(LOOK_UP(cuMemcpyWithAttributesAsync, CUdeviceptr, CUdeviceptr, size_t, void *,
                  CUstream)(device, (CUdeviceptr)host, 1000, &order, stream));
    CUDA_MEMCPY3D_BATCH_OP box = {
        .src = {.type = CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr.ptr = device},
        .dst = {.type = CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr.ptr = (CUdeviceptr)host},
        .extent = {10, 20, 30},
        .srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    CHECK(LOOK_UP(cuMemcpy3DWithAttributesAsync, void *, unsigned long long, CUstream)(&box, 0,
                                                                                       stream));
    CUDA_FABRIC_COPY_BATCH_OP items[2] = {
        {.src = {.type = CU_FABRIC_COPY_OPERAND_TYPE_POINTER, .op.ptr.ptr = device},
         .dst = {.type = CU_FABRIC_COPY_OPERAND_TYPE_POINTER, .op.ptr.ptr = device + 1000},
         .size = 300}};
    items[1] = items[0];
    CHECK(LOOK_UP(cuFabricCpyBatchAsync, size_t, void *, unsigned long long, CUstream)(2, items, 0,
                                                                                       stream));
    CHECK(cuStreamSynchronize(stream));
}

/* The call takes 10 ms, between two kernels. */
#define SLOWLY(call) (spin(kernel, stream, US), gpusim_next_call_costs(10 * MS), CHECK(call))

SCENARIO(setup) {
    use_device(0);
    CUstream stream = new_stream();
    CUfunction kernel = spin_kernel("spin");
    CUmodule module;
    CUlibrary library;
    CUfunction function;
    SLOWLY(cuModuleLoadData(&module, "code"));
    SLOWLY(cuModuleGetFunction(&function, module, "lazy"));
    SLOWLY(cuLibraryLoadData(&library, "code", NULL, NULL, 0, NULL, NULL, 0));

    const size_t bytes = 2 << 20;
    CUdeviceptr memory;
    CUmemGenericAllocationHandle handle;
    SLOWLY(cuMemAllocManaged(&memory, bytes, CU_MEM_ATTACH_GLOBAL));
    SLOWLY(cuMemAllocAsync(&memory, bytes, stream));
    SLOWLY(cuMemFreeAsync(memory, stream));
    SLOWLY(cuMemAddressReserve(&memory, bytes, 0, 0, 0));
    SLOWLY(cuMemCreate(&handle, bytes,
                       &(CUmemAllocationProp){.type = CU_MEM_ALLOCATION_TYPE_PINNED}, 0));
    SLOWLY(cuMemMap(memory, bytes, 0, handle, 0));
    SLOWLY(cuMemSetAccess(memory, bytes,
                          &(CUmemAccessDesc){.flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE}, 1));
    SLOWLY(cuMemUnmap(memory, bytes));
    SLOWLY(cuMemRelease(handle));
    SLOWLY(cuMemAddressFree(memory, bytes));

    CUgraph graph;
    CUgraphExec executable;
    CUgraphExecUpdateResultInfo outcome;
    CHECK(cuGraphCreate(&graph, 0));
    SLOWLY(cuGraphInstantiate(&executable, graph, 0));
    SLOWLY(cuGraphUpload(executable, stream));
    SLOWLY(cuGraphExecUpdate(executable, graph, &outcome));
    spin(kernel, stream, US);
    CHECK(cuStreamSynchronize(stream));
}

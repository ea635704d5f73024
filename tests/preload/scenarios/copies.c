/* Copies and memsets in their many forms. */
#include "scenario.h"

#define SIDE ((size_t)512)
#define BYTES (SIDE * SIDE)

static struct {
    CUcontext context;
    CUstream stream;
    CUdeviceptr a, b;
    char *pinned, *pageable;
} the;

static void start(void) {
    the.context = use_device(0);
    the.stream = new_stream();
    CHECK(cuMemAlloc(&the.a, 4 * BYTES));
    CHECK(cuMemAlloc(&the.b, 4 * BYTES));
    CHECK(cuMemAllocHost((void **)&the.pinned, BYTES));
    the.pageable = calloc(1, BYTES);
}

static void linear(char *host) {
    CHECK(cuMemcpyHtoD(the.a, host, BYTES));
    CHECK(cuMemcpyDtoH(host, the.a, BYTES / 2));
    CHECK(cuMemcpyHtoDAsync(the.a, host, BYTES / 4, the.stream));
    CHECK(cuMemcpyDtoHAsync(host, the.a, BYTES / 8, the.stream));
    CHECK(cuMemcpy(the.a, (uintptr_t)host, BYTES));
    CHECK(cuMemcpyAsync((uintptr_t)host, the.a, BYTES, the.stream));
}

static void shaped(char *host) {
    CUDA_MEMCPY2D flat = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                          .srcHost = host,
                          .srcPitch = SIDE,
                          .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                          .dstDevice = the.a,
                          .dstPitch = SIDE,
                          .WidthInBytes = SIDE / 2,
                          .Height = SIDE};
    CHECK(cuMemcpy2D(&flat));
    CHECK(cuMemcpy2DUnaligned(&flat));
    CHECK(cuMemcpy2DAsync(&flat, the.stream));
    CUDA_MEMCPY3D solid = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .srcDevice = the.a,
                           .srcPitch = 64,
                           .srcHeight = 64,
                           .dstMemoryType = CU_MEMORYTYPE_HOST,
                           .dstHost = host,
                           .dstPitch = 64,
                           .dstHeight = 64,
                           .WidthInBytes = 64,
                           .Height = 64,
                           .Depth = 32};
    CHECK(cuMemcpy3D(&solid));
    CHECK(cuMemcpy3DAsync(&solid, the.stream));
}

static void arrays(char *host) {
    CUDA_ARRAY_DESCRIPTOR shape = {8192, 0, CU_AD_FORMAT_FLOAT, 1};
    CUarray first, second;
    CHECK(cuArrayCreate(&first, &shape));
    CHECK(cuArrayCreate(&second, &shape));
    CHECK(cuMemcpyHtoA(first, 0, host, 32768));
    CHECK(cuMemcpyHtoAAsync(first, 0, host, 16384, the.stream));
    CHECK(cuMemcpyAtoH(host, first, 0, 32768));
    CHECK(cuMemcpyAtoHAsync(host, first, 0, 16384, the.stream));
    CHECK(cuMemcpyDtoA(first, 0, the.a, 32768));
    CHECK(cuMemcpyAtoD(the.a, first, 0, 32768));
    CHECK(cuMemcpyAtoA(second, 0, first, 0, 32768));
}

static void fills(void) {
    CHECK(cuMemsetD8(the.a, 1, BYTES));
    CHECK(cuMemsetD16(the.a, 1, BYTES));
    CHECK(cuMemsetD32(the.a, 1, BYTES));
    CHECK(cuMemsetD8Async(the.b, 1, BYTES, the.stream));
    CHECK(cuMemsetD16Async(the.b, 1, BYTES, the.stream));
    CHECK(cuMemsetD32Async(the.b, 1, BYTES, the.stream));
    CHECK(cuMemsetD2D8(the.a, 4 * SIDE, 1, SIDE, SIDE));
    CHECK(cuMemsetD2D16(the.a, 4 * SIDE, 1, SIDE, SIDE));
    CHECK(cuMemsetD2D32(the.a, 4 * SIDE, 1, SIDE, SIDE));
    CHECK(cuMemsetD2D8Async(the.b, 4 * SIDE, 1, SIDE, SIDE, the.stream));
    CHECK(cuMemsetD2D16Async(the.b, 4 * SIDE, 1, SIDE, SIDE, the.stream));
    CHECK(cuMemsetD2D32Async(the.b, 4 * SIDE, 1, SIDE, SIDE, the.stream));
}

SCENARIO(every_form) {
    start();
    for (int pageable = 0; pageable < 2; pageable++) {
        linear(pageable ? the.pageable : the.pinned);
        shaped(pageable ? the.pageable : the.pinned);
        arrays(pageable ? the.pageable : the.pinned);
    }
    CHECK(cuMemcpyDtoD(the.a, the.b, BYTES));
    CHECK(cuMemcpyDtoDAsync(the.a, the.b, BYTES, the.stream));
    CHECK(cuMemcpy((uintptr_t)the.pinned, (uintptr_t)the.pageable, BYTES));
    fills();
    CHECK(cuCtxSynchronize());
}

SCENARIO(peers) {
    CUcontext other = use_device(1);
    CUdeviceptr far;
    CHECK(cuMemAlloc(&far, BYTES));
    start();
    CHECK(cuMemcpyPeer(far, other, the.a, the.context, BYTES));
    CHECK(cuMemcpyPeerAsync(far, other, the.a, the.context, BYTES, the.stream));
    CHECK(cuCtxSynchronize());
}

SCENARIO(batch) {
    start();
    CUdeviceptr to[] = {the.a, the.b, (uintptr_t)the.pinned};
    CUdeviceptr from[] = {(uintptr_t)the.pinned, (uintptr_t)the.pinned, the.a + BYTES};
    size_t sizes[] = {BYTES, BYTES, 100};
    size_t first = 0;
    CUmemcpyAttributes attributes = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    CHECK(cuMemcpyBatchAsync(to, from, sizes, 3, &attributes, &first, 1, the.stream));
    CHECK(cuCtxSynchronize());
}

/* Argument: whether the copy itself blocks, or a synchronisation after it. */
SCENARIO(scalar_behind_kernel) {
    start();
    spin(spin_kernel("spin"), NULL, 50 * MS);
    GPUTIME_SCOPE("item");
    if (argument(0, 1)) {
        CHECK(cuMemcpyDtoH(the.pageable, the.a, 4));
    } else {
        CHECK(cuMemcpyDtoHAsync(the.pinned, the.a, 4, NULL));
        CHECK(cuStreamSynchronize(NULL));
    }
}

SCENARIO(captured) {
    start();
    CUgraph graph;
    size_t nodes;
    CHECK(cuStreamBeginCapture(the.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(cuMemcpyHtoDAsync(the.a, the.pinned, BYTES, the.stream));
    CHECK(cuMemsetD8Async(the.b, 1, BYTES, the.stream));
    CHECK(cuStreamEndCapture(the.stream, &graph));
    CHECK(cuGraphGetNodes(graph, NULL, &nodes));
    printf("%zu nodes\n", nodes);
}

/* Allocations and copies. */
#include "harness.h"

#define BYTES 40000
#define COPY_NS (4 * US)

static char pageable[BYTES];

static CUdeviceptr device_memory(void) {
    CUdeviceptr address;
    OK(cuMemAlloc(&address, BYTES));
    return address;
}

static void bytes_survive_a_round_trip(void) {
    start();
    CUdeviceptr first = device_memory(), second = device_memory();
    OK(cuMemsetD32(first, 0x2e2e2e2e, 2));
    OK(cuMemcpyHtoD(first + 1, "gpu", 3));
    OK(cuMemsetD8Async(first + 5, '!', 1, NULL));
    OK(cuMemcpyDtoD(second, first, BYTES));
    OK(cuMemcpyDtoH(pageable, second, BYTES));
    assert_string_equal(pageable, ".gpu.!..");
    assert_int_equal(ledger_number("copies"), 5);
    assert_int_equal(ledger_number("launches"), 0);
}

#define ASSERT_WAITS(call, ns)                         \
    do {                                               \
        OK(spin(NULL, MS));                            \
        uint64_t start_ns = gpusim_now();              \
        OK(call);                                      \
        assert_int_equal(gpusim_now() - start_ns, ns); \
        drain();                                       \
    } while (0)

static void only_some_copies_block(void) {
    start();
    CUdeviceptr device = device_memory(), other = device_memory();
    void *pinned;
    OK(cuMemAllocHost(&pinned, BYTES));
    ASSERT_WAITS(cuMemcpyDtoH(pinned, device, BYTES), MS + COPY_NS);
    ASSERT_WAITS(cuMemcpyHtoD(device, pageable, BYTES), MS);
    ASSERT_WAITS(cuMemcpyDtoHAsync(pageable, device, BYTES, NULL), MS + COPY_NS);
    ASSERT_WAITS(cuMemcpyDtoHAsync(pinned, device, BYTES, NULL), 0);
    ASSERT_WAITS(cuMemcpyHtoDAsync(device, pinned, BYTES, NULL), 0);
    ASSERT_WAITS(cuMemcpy(other, device, BYTES), 0);
    ASSERT_WAITS(cuMemsetD8(device, 0, BYTES), 0);
    ASSERT_WAITS(cuMemFree(other), MS);
    assert_int_equal(ledger_number("copy_wait_ns"), 3 * MS + 2 * COPY_NS);
    assert_int_equal(ledger_number("copy_gpu_ns"), 7 * COPY_NS);
    assert_int_equal(ledger_number("sync_ns"), 7 * (MS + COPY_NS));
    assert_int_equal(ledger_number("free_wait_ns"), MS);
    assert_int_equal(ledger_number("busy_ns"), 8 * MS + 7 * COPY_NS);
}

static void a_copy_stays_within_a_live_allocation(void) {
    start();
    size_t free_bytes, total_bytes;
    CUdeviceptr device = device_memory(), too_big;
    OK(cuMemGetInfo(&free_bytes, &total_bytes));
    assert_int_equal(total_bytes - free_bytes, BYTES);
    assert_int_equal(cuMemAlloc(&too_big, total_bytes), CUDA_ERROR_OUT_OF_MEMORY);
    assert_int_equal(cuMemcpyHtoD(device + 1, pageable, BYTES), CUDA_ERROR_INVALID_VALUE);
    OK(cuMemFree(device));
    assert_int_equal(cuMemcpyDtoH(pageable, device, 1), CUDA_ERROR_INVALID_VALUE);
    REFUSED(cuMemFree(device), CUDA_ERROR_INVALID_VALUE, "cuMemFree: not an allocation");
}

static void a_captured_copy_moves_its_bytes_at_each_launch(void) {
    start();
    CUdeviceptr device = device_memory();
    char *pinned;
    OK(cuMemAllocHost((void **)&pinned, BYTES));
    CUstream stream = new_stream(0);
    CUgraph graph;
    CUgraphExec exec;
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(cuMemcpyDtoHAsync(pinned, device, BYTES, stream));
    OK(cuStreamEndCapture(stream, &graph));
    OK(cuGraphInstantiate(&exec, graph, 0));
    OK(cuMemcpyHtoD(device, "late", 5));
    drain();
    OK(cuGraphLaunch(exec, stream));
    assert_int_equal(drain(), COPY_NS);
    assert_string_equal(pinned, "late");
}

static void a_batch_copies_each_item_but_not_on_the_legacy_stream(void) {
    start();
    CUdeviceptr device = device_memory();
    CUdeviceptr to[] = {device, device + 2}, from[] = {(CUdeviceptr) "ab", (CUdeviceptr) "cde"};
    size_t bytes[] = {2, 3}, first = 0;
    CUmemcpyAttributes order = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    assert_int_equal(cuMemcpyBatchAsync(to, from, bytes, 2, &order, &first, 1, NULL),
                     CUDA_ERROR_INVALID_VALUE);
    OK(cuMemcpyBatchAsync(to, from, bytes, 2, &order, &first, 1, new_stream(0)));
    OK(cuMemcpyDtoH(pageable, device, 6));
    assert_string_equal(pageable, "abcde");
}

static void a_pageable_source_is_free_once_staged(void) {
    static char large[3 << 20];
    start();
    CUdeviceptr device;
    OK(cuMemAlloc(&device, sizeof large));
    ASSERT_WAITS(cuMemcpyHtoDAsync(device, large, BYTES, NULL), 0);
    ASSERT_WAITS(cuMemcpyHtoDAsync(device, large, sizeof large, NULL), MS + 2048 * US);
    OK(cuMemHostRegister(large, sizeof large, 0));
    ASSERT_WAITS(cuMemcpyHtoDAsync(device, large, sizeof large, NULL), 0);
    assert_int_equal(cuMemHostRegister(large + 1, 1, 0), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    OK(cuMemHostUnregister(large));
    assert_int_equal(cuMemHostUnregister(large), CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
}

static void pointers_tell_where_they_point(void) {
    start();
    void *pinned;
    OK(cuMemAllocHost(&pinned, BYTES));
    unsigned type;
    CUpointer_attribute asked = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    OK(cuPointerGetAttribute(&type, asked, device_memory() + 9));
    assert_int_equal(type, CU_MEMORYTYPE_DEVICE);
    OK(cuPointerGetAttribute(&type, asked, (CUdeviceptr)pinned));
    assert_int_equal(type, CU_MEMORYTYPE_HOST);
    assert_int_equal(cuPointerGetAttribute(&type, asked, (CUdeviceptr)pageable),
                     CUDA_ERROR_INVALID_VALUE);
    OK(cuPointerGetAttributes(1, &asked, (void *[]){&type}, (CUdeviceptr)pageable));
    assert_int_equal(type, 0);
    assert_int_equal(gpusim_violation_count(), 0);
}

static void pitched_copies_and_fills_keep_to_their_rows(void) {
    start();
    CUdeviceptr device = device_memory();
    OK(cuMemsetD16(device, 0x2e2e, 8));
    OK(cuMemsetD2D8Async(device + 3, 4, '|', 1, 4, NULL));
    CUDA_MEMCPY2D flat = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                          .srcHost = "abcd",
                          .srcPitch = 2,
                          .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                          .dstDevice = device,
                          .dstXInBytes = 1,
                          .dstY = 1,
                          .dstPitch = 4,
                          .WidthInBytes = 2,
                          .Height = 2};
    OK(cuMemcpy2D(&flat));
    flat.dstPitch = 1;
    assert_int_equal(cuMemcpy2DUnaligned(&flat), CUDA_ERROR_INVALID_VALUE);
    OK(cuMemcpy3D(&(CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                   .srcDevice = device,
                                   .srcPitch = 4,
                                   .srcHeight = 2,
                                   .dstMemoryType = CU_MEMORYTYPE_HOST,
                                   .dstHost = pageable,
                                   .dstPitch = 4,
                                   .dstHeight = 2,
                                   .WidthInBytes = 4,
                                   .Height = 2,
                                   .Depth = 2}));
    assert_string_equal(pageable, "...|.ab|.cd|...|");
    assert_true(ledger_has("\"memset\": {\"calls\": 2, \"bytes\": 20, \"pageable_bytes\": 0,"));
    assert_true(ledger_has("\"dtoh\": {\"calls\": 1, \"bytes\": 16, \"pageable_bytes\": 16,"));
}

static void arrays_and_peers_have_their_directions(void) {
    CUcontext first = start(), second;
    CUdeviceptr near = device_memory();
    CUarray array;
    OK(cuArrayCreate(&array, &(CUDA_ARRAY_DESCRIPTOR){2, 0, CU_AD_FORMAT_HALF, 2}));
    OK(cuMemcpyHtoA(array, 0, "1234567", 8));
    CUDA_MEMCPY3D_BATCH_OP item = {
        .src = {CU_MEMCPY_OPERAND_TYPE_ARRAY, .op.array = {array, {1, 0, 0}}},
        .dst = {CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr.ptr = near},
        .extent = {1, 1, 1}};
    OK(cuMemcpy3DBatchAsync(1, &item, 0, new_stream(0)));
    OK(cuCtxCreate(&second, NULL, 0, 1));
    CUdeviceptr far = device_memory();
    OK(cuMemcpyPeer(far, second, near, first, 4));
    OK(cuMemcpyDtoH(pageable, far, 4));
    assert_string_equal(pageable, "567");
    assert_true(ledger_has("\"htod\": {\"calls\": 1, \"bytes\": 8,"));
    assert_true(ledger_has("\"dtod\": {\"calls\": 1, \"bytes\": 4,"));
    assert_true(ledger_has("\"peer\": {\"calls\": 1, \"bytes\": 4,"));
    OK(cuArrayDestroy(array));
    REFUSED(cuMemcpyAtoD(far, array, 0, 4), CUDA_ERROR_INVALID_HANDLE, "cuMemcpyAtoD: stale array");
}

int main(void) {
    const struct sim_case cases[] = {
        CASE(bytes_survive_a_round_trip, ""),
        CASE(only_some_copies_block, ""),
        CASE(a_pageable_source_is_free_once_staged, "GPUSIM_COPY_BYTES_PER_US=1024"),
        CASE(pointers_tell_where_they_point, ""),
        CASE(pitched_copies_and_fills_keep_to_their_rows, ""),
        CASE(arrays_and_peers_have_their_directions, "GPUSIM_DEVICES=2"),
        CASE(a_copy_stays_within_a_live_allocation, ""),
        CASE(a_captured_copy_moves_its_bytes_at_each_launch, ""),
        CASE(a_batch_copies_each_item_but_not_on_the_legacy_stream, ""),
    };
    return RUN_CASES(cases);
}

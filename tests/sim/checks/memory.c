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
    ASSERT_WAITS(cuMemcpyHtoD(device, pageable, BYTES), MS + COPY_NS);
    ASSERT_WAITS(cuMemcpyDtoHAsync(pageable, device, BYTES, NULL), MS + COPY_NS);
    ASSERT_WAITS(cuMemcpyDtoHAsync(pinned, device, BYTES, NULL), 0);
    ASSERT_WAITS(cuMemcpyHtoDAsync(device, pinned, BYTES, NULL), 0);
    ASSERT_WAITS(cuMemcpy(other, device, BYTES), 0);
    ASSERT_WAITS(cuMemsetD8(device, 0, BYTES), 0);
    ASSERT_WAITS(cuMemFree(other), MS);
    assert_int_equal(ledger_number("copy_wait_ns"), 3 * (MS + COPY_NS));
    assert_int_equal(ledger_number("copy_gpu_ns"), 7 * COPY_NS);
    assert_int_equal(ledger_number("sync_ns"), 7 * (MS + COPY_NS));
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

int main(void) {
    const struct sim_case cases[] = {
        CASE(bytes_survive_a_round_trip, ""),
        CASE(only_some_copies_block, ""),
        CASE(a_copy_stays_within_a_live_allocation, ""),
        CASE(a_captured_copy_moves_its_bytes_at_each_launch, ""),
        CASE(a_batch_copies_each_item_but_not_on_the_legacy_stream, ""),
    };
    return RUN_CASES(cases);
}

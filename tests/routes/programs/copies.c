/* Copies through functions from cuGetProcAddress. */
#include "scenario.h"

#include <cudaTypedefs.h>
#include <string.h>

#define BYTES 1000000

/* Arguments: the version and the flags to ask for. Copies two halves of a buffer while a blocking
 * stream runs for 50 ms, and prints how many ms the wait for them took. The stream is the
 * per-thread one, or else a new one, since a batch may not use the legacy stream. */
SCENARIO(batch) {
    use_device(0);
    int version = (int)argument(0, 13000);
    uint64_t flags = argument(1, 0);
    void *copy;
    CHECK(cuGetProcAddress("cuMemcpyBatchAsync", &copy, version, flags, NULL));

    static char back[2 * BYTES];
    void *host;
    CUdeviceptr device;
    CHECK(cuMemAllocHost(&host, sizeof back));
    CHECK(cuMemAlloc(&device, sizeof back));
    memset(host, 'x', sizeof back);
    CUstream blocking;
    CHECK(cuStreamCreate(&blocking, 0));
    spin(spin_kernel("spin"), blocking, 50 * MS);

    CUstream stream = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM ? NULL : new_stream();
    CUdeviceptr to[] = {device, device + BYTES};
    CUdeviceptr from[] = {(uintptr_t)host, (uintptr_t)host + BYTES};
    size_t sizes[] = {BYTES, BYTES};
    CUmemcpyAttributes attributes = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    size_t first = 0;
    size_t failed;
    uint64_t start_ns = gpusim_now();
    CHECK(version < 13000 ? ((PFN_cuMemcpyBatchAsync_v12080)copy)(to, from, sizes, 2, &attributes,
                                                                  &first, 1, &failed, stream)
                          : ((PFN_cuMemcpyBatchAsync_v13000)copy)(to, from, sizes, 2, &attributes,
                                                                  &first, 1, stream));
    CHECK(cuStreamSynchronize(stream ? stream : CU_STREAM_PER_THREAD));
    printf("%d ms\n", (int)((gpusim_now() - start_ns) / MS));
    CHECK(cuMemcpyDtoH(back, device, sizeof back));
    CHECK(memcmp(back, host, sizeof back));
}

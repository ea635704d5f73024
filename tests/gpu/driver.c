/* Kernels of known length through the linked driver API. Usage: driver LAUNCHES NS */
#include "spin_ptx.h"
#include "workload.h"

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: driver LAUNCHES NS\n");
        return 2;
    }
    long launches = strtol(argv[1], NULL, 10);
    uint64_t ns = strtoull(argv[2], NULL, 10);

    use_first_device();
    CUfunction spin = load_spin();
    CUstream stream;
    CUdeviceptr kernels_run;
    unsigned count = 0;
    CHECK(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
    CHECK(cuMemAlloc(&kernels_run, sizeof count));
    CHECK(cuMemcpyHtoD(kernels_run, &count, sizeof count));
    void *arguments[] = {&ns, &kernels_run};

    CHECK(cuLaunchKernel(spin, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL));
    CHECK(cuStreamSynchronize(stream));

    struct measurement measured = measurement_begin();
    for (long i = 0; i < launches; i++) {
        CHECK(cuLaunchKernel(spin, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL));
    }
    WAIT(measured, cuStreamSynchronize(stream));
    measurement_end(measured);

    CHECK(cuMemcpyDtoH(&count, kernels_run, sizeof count));
    printf("kernels_run=%u\n", count);
    return 0;
}

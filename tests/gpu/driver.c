/* Kernels of known length through the linked driver API. Usage: driver LAUNCHES NS */
#include "workload.h"

#include <cuda.h>
#include <stdint.h>

static const char ptx[] = ".version 6.0\n"
                          ".target sm_50\n"
                          ".address_size 64\n"
                          ".visible .entry spin(.param .u64 ns, .param .u64 kernels_run) {\n"
                          "  .reg .u64 now, end, counter;\n"
                          "  .reg .pred early;\n"
                          "  ld.param.u64 end, [ns];\n"
                          "  ld.param.u64 counter, [kernels_run];\n"
                          "  mov.u64 now, %globaltimer;\n"
                          "  add.u64 end, end, now;\n"
                          "  red.add.u32 [counter], 1;\n"
                          "again:\n"
                          "  mov.u64 now, %globaltimer;\n"
                          "  setp.lt.u64 early, now, end;\n"
                          "  @early bra again;\n"
                          "  ret;\n"
                          "}\n";

static CUfunction load_spin(void) {
    CUdevice device;
    CUcontext context;
    CUmodule module;
    CUfunction spin;
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, 0));
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoadData(&module, ptx));
    CHECK(cuModuleGetFunction(&spin, module, "spin"));
    return spin;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: driver LAUNCHES NS\n");
        return 2;
    }
    long launches = strtol(argv[1], NULL, 10);
    uint64_t ns = strtoull(argv[2], NULL, 10);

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

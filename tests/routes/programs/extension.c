/* Stands for a Python extension that brings its own runtime. */
#include "expect.h"

#include <cuda_runtime_api.h>
#include <gpusim.h>

static const void *kernel;

void launch(void) {
    uint64_t ns = MS;
    dim3 one = {1, 1, 1};
    kernel = kernel ? kernel : gpusim_register_kernel("spin");
    CHECK(cudaLaunchKernel(kernel, one, one, (void *[]){&ns}, 0, NULL));
}

/* Once optimised this is a jump, which leaves a return address in the caller's object. */
int finish(void) {
    return cudaDeviceSynchronize();
}

void wait_once(void) {
    CHECK(cudaStreamSynchronize(NULL));
}

void tell(void) {
    int version;
    CHECK(cudaRuntimeGetVersion(&version));
    printf("runtime %d: %d launches, %d syncs\n", version, (int)gpusim_runtime_launches(),
           (int)gpusim_runtime_syncs());
}

void find_own_runtime(void) {
    cudaError_t (*synchronize)(void) = dlsym(RTLD_DEFAULT, "cudaDeviceSynchronize");
    EXPECT(synchronize && !dlerror());
    CHECK(synchronize());
}

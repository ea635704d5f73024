/* The outer half of a driver in two layers, as on WSL2: it looks up the inner half's calls. Those
 * that it doesn't define are found in the inner half, which it links. */
#define __CUDA_API_VERSION_INTERNAL
#include "expect.h"

#include <cuda.h>

#define INNER(name) \
    ((__typeof__(&name))dlsym(dlopen("libinner_driver.so.1", RTLD_NOW | RTLD_NOLOAD), #name))

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra) {
    puts("outer launch");
    return INNER(cuLaunchKernel)(f, gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ,
                                 sharedMemBytes, hStream, kernelParams, extra);
}

CUresult cuCtxSynchronize(void) {
    return INNER(cuCtxSynchronize)();
}

CUresult cuGetProcAddress_v2(const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *symbolStatus) {
    CUresult result = INNER(cuGetProcAddress_v2)(symbol, pfn, cudaVersion, flags, symbolStatus);
    if (is(symbol, "cuLaunchKernel")) {
        *pfn = cuLaunchKernel;
    } else if (is(symbol, "cuGetProcAddress")) {
        *pfn = cuGetProcAddress_v2;
    }
    return result;
}

/* A library that shares a GPU between jobs: it replaces dlsym, and counts the launches that pass.
 * Like the real ones, it goes straight to libc's dlsym. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#undef cuGetProcAddress
#if defined(__x86_64__)
#define DLSYM_VERSION "GLIBC_2.2.5"
#else
#define DLSYM_VERSION "GLIBC_2.17"
#endif

static int launches;

static void *libc_dlsym(void *handle, const char *name) {
    void *(*real)(void *, const char *) = dlvsym(RTLD_NEXT, "dlsym", DLSYM_VERSION);
    return real(handle, name);
}

#define DRIVERS(name) ((__typeof__(&name))libc_dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra) {
    launches++;
    return DRIVERS(cuLaunchKernel)(f, gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ,
                                   sharedMemBytes, hStream, kernelParams, extra);
}

CUresult cuGetProcAddress_v2(const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *symbolStatus) {
    CUresult result = DRIVERS(cuGetProcAddress_v2)(symbol, pfn, cudaVersion, flags, symbolStatus);
    if (strcmp(symbol, "cuLaunchKernel") == 0 && flags < 2) {
        *pfn = (void *)cuLaunchKernel;
    } else if (strcmp(symbol, "cuGetProcAddress") == 0 && cudaVersion >= 12000) {
        *pfn = (void *)cuGetProcAddress_v2;
    }
    return result;
}

void *dlsym(void *handle, const char *name) {
    return strcmp(name, "cuLaunchKernel") == 0        ? (void *)cuLaunchKernel
           : strcmp(name, "cuGetProcAddress_v2") == 0 ? (void *)cuGetProcAddress_v2
                                                      : libc_dlsym(handle, name);
}

__attribute__((destructor)) static void tell(void) {
    if (launches > 0) {
        printf("limiter saw %d\n", launches);
    }
}

/* A driver whose calls do nothing, so that what a benchmark measures is the library alone. */
#include <cuda.h>
#include <stdint.h>
#include <string.h>

#define HANDLE(type) ((type)(uintptr_t)0x1000)
#define NOTHING(name, ...)       \
    CUresult name(__VA_ARGS__) { \
        return CUDA_SUCCESS;     \
    }

/* NOLINTBEGIN(misc-unused-parameters,readability-inconsistent-declaration-parameter-name) */
NOTHING(cuInit, unsigned flags)
NOTHING(cuCtxSetCurrent, CUcontext context)
NOTHING(cuDeviceGet, CUdevice *device, int index)
NOTHING(cuDevicePrimaryCtxRetain, CUcontext *context, CUdevice device)
NOTHING(cuStreamCreate, CUstream *stream, unsigned flags)
NOTHING(cuStreamSynchronize, CUstream stream)
NOTHING(cuModuleLoadData, CUmodule *module, const void *image)
NOTHING(cuEventRecord, CUevent event, CUstream stream)
NOTHING(cuEventQuery, CUevent event)
NOTHING(cuLaunchKernel, CUfunction kernel, unsigned x, unsigned y, unsigned z, unsigned bx,
        unsigned by, unsigned bz, unsigned shared, CUstream stream, void **parameters, void **extra)

CUresult cuCtxGetCurrent(CUcontext *context) {
    *context = HANDLE(CUcontext);
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    *event = HANDLE(CUevent);
    return CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float *ms, CUevent start, CUevent end) {
    *ms = 0;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *kernel, CUmodule module, const char *name) {
    *kernel = (CUfunction)strdup(name);
    return CUDA_SUCCESS;
}
/* NOLINTEND(misc-unused-parameters,readability-inconsistent-declaration-parameter-name) */

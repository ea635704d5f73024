/* Preloaded after the library, this pauses it between its wrappers of the runtime and the driver,
 * as another thread might. */
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <gputime.h>

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                             size_t sharedMem, cudaStream_t stream) {
    __typeof__(&cudaLaunchKernel) next = dlsym(RTLD_NEXT, "cudaLaunchKernel");
    gputime_pause();
    cudaError_t result = next(func, gridDim, blockDim, args, sharedMem, stream);
    gputime_resume();
    return result;
}

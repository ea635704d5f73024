/* The last error of each thread, and the names of errors. */
#include "../errors.h"
#include "runtime.h"

#define SAME_NUMBER(driver, runtime, text) _Static_assert((int)driver == (int)runtime, #runtime);
ERRORS(SAME_NUMBER)

#define ROW(driver, runtime, text) {runtime, #runtime, text},

static const struct description {
    cudaError_t error;
    const char *name, *text;
} descriptions[] = {
    /* clang-format off */
    ERRORS(ROW)
    ROW(, cudaErrorInvalidConfiguration, "invalid launch configuration")
    ROW(, cudaErrorInvalidMemcpyDirection, "invalid copy direction")
    ROW(, cudaErrorInsufficientDriver, "no usable driver")
    ROW(, cudaErrorCallRequiresNewerDriver, "the driver lacks this call")
    ROW(, cudaErrorMissingConfiguration, "launch without a configuration")
    ROW(, cudaErrorInvalidDeviceFunction, "invalid device function")
    /* clang-format on */
};

static _Thread_local cudaError_t last_error;

cudaError_t remember(cudaError_t error) {
    if (error != cudaSuccess && error != cudaErrorNotReady) {
        last_error = error;
    }
    return error;
}

EXPORT cudaError_t cudaPeekAtLastError(void) {
    return last_error;
}

EXPORT cudaError_t cudaGetLastError(void) {
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

static struct description describe(cudaError_t error) {
    for (size_t i = 0; i < sizeof descriptions / sizeof *descriptions; i++) {
        if (descriptions[i].error == error) {
            return descriptions[i];
        }
    }
    return (struct description){error, "unrecognized error code", "unrecognized error code"};
}

EXPORT const char *cudaGetErrorName(cudaError_t error) {
    return describe(error).name;
}

EXPORT const char *cudaGetErrorString(cudaError_t error) {
    return describe(error).text;
}

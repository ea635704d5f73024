/* The errors that the simulator returns: the driver's name, the runtime's, and a description. The
 * two APIs give each the same number. */
#ifndef GPUSIM_ERRORS_H
#define GPUSIM_ERRORS_H

/* clang-format off */
#define ERRORS(X) \
    X(CUDA_SUCCESS, cudaSuccess, "no error") \
    X(CUDA_ERROR_INVALID_VALUE, cudaErrorInvalidValue, "invalid argument") \
    X(CUDA_ERROR_OUT_OF_MEMORY, cudaErrorMemoryAllocation, "out of memory") \
    X(CUDA_ERROR_NOT_INITIALIZED, cudaErrorInitializationError, "not initialised") \
    X(CUDA_ERROR_DEINITIALIZED, cudaErrorCudartUnloading, "the driver is shutting down") \
    X(CUDA_ERROR_NO_DEVICE, cudaErrorNoDevice, "no device") \
    X(CUDA_ERROR_INVALID_DEVICE, cudaErrorInvalidDevice, "no such device") \
    X(CUDA_ERROR_INVALID_CONTEXT, cudaErrorDeviceUninitialized, "invalid context") \
    X(CUDA_ERROR_FILE_NOT_FOUND, cudaErrorFileNotFound, "file not found") \
    X(CUDA_ERROR_INVALID_HANDLE, cudaErrorInvalidResourceHandle, "invalid handle") \
    X(CUDA_ERROR_ILLEGAL_STATE, cudaErrorIllegalState, "not allowed in this state") \
    X(CUDA_ERROR_NOT_FOUND, cudaErrorSymbolNotFound, "symbol not found") \
    X(CUDA_ERROR_NOT_READY, cudaErrorNotReady, "not ready") \
    X(CUDA_ERROR_CONTEXT_IS_DESTROYED, cudaErrorContextIsDestroyed, "the context is destroyed") \
    X(CUDA_ERROR_LAUNCH_FAILED, cudaErrorLaunchFailure, "a kernel faulted") \
    X(CUDA_ERROR_NOT_PERMITTED, cudaErrorNotPermitted, "not permitted") \
    X(CUDA_ERROR_NOT_SUPPORTED, cudaErrorNotSupported, "not supported") \
    X(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, cudaErrorStreamCaptureUnsupported, \
      "not allowed during a capture") \
    X(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, cudaErrorStreamCaptureInvalidated, \
      "an earlier error invalidated the capture") \
    X(CUDA_ERROR_STREAM_CAPTURE_MERGE, cudaErrorStreamCaptureMerge, "would merge two captures") \
    X(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, cudaErrorStreamCaptureUnmatched, \
      "the capture began on another stream") \
    X(CUDA_ERROR_STREAM_CAPTURE_UNJOINED, cudaErrorStreamCaptureUnjoined, \
      "the capture has work that was not joined") \
    X(CUDA_ERROR_STREAM_CAPTURE_ISOLATION, cudaErrorStreamCaptureIsolation, \
      "would depend on work outside the capture") \
    X(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, cudaErrorStreamCaptureImplicit, \
      "the legacy stream would depend on a capture") \
    X(CUDA_ERROR_CAPTURED_EVENT, cudaErrorCapturedEvent, "the event was recorded in a capture") \
    X(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, cudaErrorStreamCaptureWrongThread, \
      "the capture began on another thread") \
    X(CUDA_ERROR_UNKNOWN, cudaErrorUnknown, "unknown error")
/* clang-format on */

#endif

/* Types and calls of CUDA releases that are newer than the headers in use. */
#ifndef GPUSIM_LATER_CUDA_H
#define GPUSIM_LATER_CUDA_H

#include <cuda.h>

#if CUDA_VERSION < 13010
typedef struct CUstreamCigCaptureParams_st CUstreamCigCaptureParams;
#endif
#if CUDA_VERSION < 13030
typedef CUresult (*CUgraphRecaptureCallback)(void *, CUgraphNode, const void *, const void *, int);
#endif
#if CUDA_VERSION < 13050
#define CU_FABRIC_COPY_OPERAND_TYPE_POINTER 1
typedef struct {
    int type;
    union {
        struct {
            CUdeviceptr ptr;
            CUmemLocation locHint;
        } ptr;
    } op;
} CUfabricCpyOperand;
typedef struct {
    CUfabricCpyOperand src, dst;
    size_t size;
    unsigned flags;
} CUDA_FABRIC_COPY_BATCH_OP;
#endif

#endif

/* Contexts, primary and created, and each thread's stack of them. */
#include "driver.h"

/* A primary context keeps its handle through a reset; only its id changes. */
static CUcontext primaries[MAX_DEVICES];

CUcontext context_current(void) {
    return thread.depth > 0 ? thread.contexts[thread.depth - 1] : NULL;
}

static CUresult check_exists(CUcontext context) {
    if (!context) {
        return refuse(CUDA_ERROR_INVALID_CONTEXT, "no current context");
    }
    if (context->id == 0) {
        return refuse(CUDA_ERROR_CONTEXT_IS_DESTROYED, "destroyed context");
    }
    return CUDA_SUCCESS;
}

CUresult context_check(CUcontext context) {
    TRY(check_exists(context));
    bool faulted = context->fault_ns != NEVER && gpusim_now() >= context->fault_ns;
    return faulted ? CUDA_ERROR_LAUNCH_FAILED : CUDA_SUCCESS;
}

/* For the calls that take NULL to mean the current context. */
static CUresult resolve(CUcontext *context) {
    if (*context) {
        TRY(object_check(*context, KIND_CONTEXT));
    } else {
        *context = context_current();
    }
    return check_exists(*context);
}

static CUcontext context_new(CUdevice device) {
    CUcontext context = object_new(KIND_CONTEXT, sizeof *context, NULL, NULL);
    context->device = device;
    return context;
}

static void activate(CUcontext context) {
    context->id = next_id();
    context->tail_ns = context->blocking_tail_ns = 0;
    context->fault_ns = NEVER;
    context->legacy = default_stream_new(context);
}

/* Lets the queued work finish first, unless it never would. Waits. */
static void deactivate(CUcontext context) {
    if (context->id != 0 && context->tail_ns != NEVER) {
        await(context, context->tail_ns, NULL);
    }
    objects_destroy_in(context);
    context->id = 0;
}

CUresult sim_cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    REQUIRE(context);
    TRY(device_check(device));
    if (!primaries[device]) {
        primaries[device] = context_new(device);
        primaries[device]->primary = true;
    }
    *context = primaries[device];
    if ((*context)->id == 0) {
        activate(*context);
    }
    (*context)->retained++;
    return CUDA_SUCCESS;
}

CUresult sim_cuDevicePrimaryCtxRelease_v2(CUdevice device) {
    TRY(device_check(device));
    CUcontext context = primaries[device];
    if (!context || context->retained == 0) {
        return refuse(CUDA_ERROR_INVALID_CONTEXT, "context not retained");
    }
    if (--context->retained == 0) {
        deactivate(context);
    }
    return CUDA_SUCCESS;
}

CUresult sim_cuDevicePrimaryCtxRelease(CUdevice device) {
    return sim_cuDevicePrimaryCtxRelease_v2(device);
}

CUresult sim_cuDevicePrimaryCtxReset_v2(CUdevice device) {
    TRY(device_check(device));
    if (primaries[device]) {
        deactivate(primaries[device]);
    }
    return CUDA_SUCCESS;
}

CUresult sim_cuDevicePrimaryCtxReset(CUdevice device) {
    return sim_cuDevicePrimaryCtxReset_v2(device);
}

CUresult sim_cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
    REQUIRE(flags && active);
    TRY(device_check(device));
    *flags = 0;
    *active = primaries[device] && primaries[device]->id != 0;
    return CUDA_SUCCESS;
}

CUresult sim_cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device) {
    REQUIRE(context && (flags & ~(unsigned)CU_CTX_FLAGS_MASK) == 0);
    TRY(device_check(device));
    if (thread.depth == MAX_CONTEXT_DEPTH) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *context = context_new(device);
    activate(*context);
    return sim_cuCtxPushCurrent_v2(*context);
}

CUresult sim_cuCtxCreate_v3(CUcontext *context, CUexecAffinityParam *affinities, int count,
                            unsigned flags, CUdevice device) {
    if (affinities && count > 0) {
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    return sim_cuCtxCreate_v2(context, flags, device);
}

CUresult sim_cuCtxCreate_v4(CUcontext *context, CUctxCreateParams *options, unsigned flags,
                            CUdevice device) {
    if (options && (options->execAffinityParams || options->cigParams)) {
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    return sim_cuCtxCreate_v2(context, flags, device);
}

CUresult sim_cuCtxDestroy_v2(CUcontext context) {
    REQUIRE(context);
    TRY(object_check(context, KIND_CONTEXT));
    if (context->primary) {
        return refuse(CUDA_ERROR_INVALID_CONTEXT, "primary context");
    }
    deactivate(context);
    /* Another thread may have destroyed it during the wait. */
    TRY(object_check(context, KIND_CONTEXT));
    if (context_current() == context) {
        thread.depth--;
    }
    object_destroy(context);
    return CUDA_SUCCESS;
}

CUresult sim_cuCtxDestroy(CUcontext context) {
    return sim_cuCtxDestroy_v2(context);
}

CUresult sim_cuCtxPushCurrent_v2(CUcontext context) {
    REQUIRE(context);
    TRY(object_check(context, KIND_CONTEXT));
    if (thread.depth == MAX_CONTEXT_DEPTH) {
        return refuse(CUDA_ERROR_OUT_OF_MEMORY, "context stack overflow");
    }
    thread.contexts[thread.depth++] = context;
    return CUDA_SUCCESS;
}

CUresult sim_cuCtxPopCurrent_v2(CUcontext *context) {
    if (thread.depth == 0) {
        return refuse(CUDA_ERROR_INVALID_CONTEXT, "no current context");
    }
    if (context) {
        *context = context_current();
    }
    thread.depth--;
    return CUDA_SUCCESS;
}

CUresult sim_cuCtxSetCurrent(CUcontext context) {
    if (context) {
        TRY(object_check(context, KIND_CONTEXT));
    }
    if (thread.depth > 0) {
        thread.depth--;
    }
    return context ? sim_cuCtxPushCurrent_v2(context) : CUDA_SUCCESS;
}

CUresult sim_cuCtxGetCurrent(CUcontext *context) {
    REQUIRE(context);
    *context = context_current();
    return CUDA_SUCCESS;
}

CUresult sim_cuCtxGetDevice_v2(CUdevice *device, CUcontext context) {
    REQUIRE(device);
    TRY(resolve(&context));
    *device = context->device;
    return CUDA_SUCCESS;
}

CUresult sim_cuCtxGetDevice(CUdevice *device) {
    return sim_cuCtxGetDevice_v2(device, NULL);
}

/* This is how a caller finds out that a context has gone, so asking is no misuse. */
CUresult sim_cuCtxGetId(CUcontext context, unsigned long long *id) {
    REQUIRE(id);
    context = context ? context : context_current();
    if (!object_is(context, KIND_CONTEXT)) {
        return CUDA_ERROR_INVALID_CONTEXT;
    }
    if (context->id == 0) {
        return CUDA_ERROR_CONTEXT_IS_DESTROYED;
    }
    *id = context->id;
    return CUDA_SUCCESS;
}

CUresult sim_cuCtxSynchronize_v2(CUcontext context) {
    TRY(resolve(&context));
    TRY(capture_check_context_use(context));
    return synchronise(context, context->tail_ns);
}

CUresult sim_cuCtxSynchronize(void) {
    return sim_cuCtxSynchronize_v2(NULL);
}

/* Devices, and the primary context that stands behind each.
 *
 * A thread is bound to its context once, not at each call, so that the ledger's counts of context
 * queries, and the failures injected into them, belong to the code under test. */
#include "runtime.h"

#include <stdatomic.h>

static const struct driver *const driver = &legacy_driver;

static struct {
    CUcontext primary; /* while retained */
    atomic_uint generation;
} devices[MAX_DEVICES];

static _Thread_local struct {
    int device;
    bool chosen, bound;
    unsigned generation;
} thread;

int current_device(void) {
    return thread.device;
}

unsigned device_generation(int device) {
    return devices[device].generation;
}

static cudaError_t bind_primary(int device) {
    cudaError_t error = cudaSuccess;
    runtime_lock();
    if (!devices[device].primary) {
        error = DRIVER(cuDevicePrimaryCtxRetain, &devices[device].primary, device);
    }
    CUcontext context = devices[device].primary;
    unsigned generation = devices[device].generation;
    runtime_unlock();
    TRY(error);
    TRY(DRIVER(cuCtxSetCurrent, context));
    thread.device = device;
    thread.generation = generation;
    thread.chosen = thread.bound = true;
    return cudaSuccess;
}

cudaError_t context_bind(void) {
    TRY(runtime_start());
    if (thread.bound && thread.generation == devices[thread.device].generation) {
        return cudaSuccess;
    }
    /* A context that the program made current through the driver API takes precedence. */
    CUcontext current = NULL;
    if (!thread.chosen && DRIVER(cuCtxGetCurrent, &current) == cudaSuccess && current &&
        DRIVER(cuCtxGetDevice, &thread.device) == cudaSuccess) {
        thread.generation = devices[thread.device].generation;
        thread.chosen = thread.bound = true;
        return cudaSuccess;
    }
    return bind_primary(thread.device);
}

static cudaError_t set_device(int device) {
    return device >= 0 && device < MAX_DEVICES ? bind_primary(device) : cudaErrorInvalidDevice;
}

static cudaError_t get_device(int *device) {
    if (!device) {
        return cudaErrorInvalidValue;
    }
    *device = thread.device;
    return cudaSuccess;
}

static cudaError_t reset_device(void) {
    runtime_lock();
    cudaError_t error = DRIVER(cuDevicePrimaryCtxReset, thread.device);
    if (error == cudaSuccess) {
        if (devices[thread.device].primary) {
            error = DRIVER(cuDevicePrimaryCtxRelease, thread.device);
        }
        devices[thread.device].primary = NULL;
        devices[thread.device].generation++;
    }
    runtime_unlock();
    return error;
}

static cudaError_t get_properties(struct cudaDeviceProp *properties, int device) {
    if (!properties) {
        return cudaErrorInvalidValue;
    }
    memset(properties, 0, sizeof *properties);
    int shared_bytes = 0;
    const struct {
        int *field;
        CUdevice_attribute attribute;
    } fields[] = {
        {&properties->major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
        {&properties->minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
        {&properties->multiProcessorCount, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
        {&properties->warpSize, CU_DEVICE_ATTRIBUTE_WARP_SIZE},
        {&properties->regsPerBlock, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK},
        {&properties->maxThreadsPerBlock, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK},
        {&properties->maxThreadsPerMultiProcessor,
         CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR},
        {&properties->maxThreadsDim[0], CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X},
        {&properties->maxThreadsDim[1], CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y},
        {&properties->maxThreadsDim[2], CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z},
        {&properties->maxGridSize[0], CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X},
        {&properties->maxGridSize[1], CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y},
        {&properties->maxGridSize[2], CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z},
        {&properties->concurrentKernels, CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS},
        {&properties->unifiedAddressing, CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING},
        {&properties->managedMemory, CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY},
        {&properties->cooperativeLaunch, CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH},
        {&properties->pciBusID, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID},
        {&shared_bytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK},
    };
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        TRY(DRIVER(cuDeviceGetAttribute, fields[i].field, fields[i].attribute, device));
    }
    properties->sharedMemPerBlock = (size_t)shared_bytes;
    TRY(DRIVER(cuDeviceGetName, properties->name, (int)sizeof properties->name, device));
    TRY(DRIVER(cuDeviceGetUuid, &properties->uuid, device));
    return DRIVER(cuDeviceTotalMem, &properties->totalGlobalMem, device);
}

/* clang-format off */
DEFINE_WITHOUT_CONTEXT(cudaGetDeviceCount, (int *count), DRIVER(cuDeviceGetCount, count))
DEFINE_WITHOUT_CONTEXT(cudaSetDevice, (int device), set_device(device))
DEFINE_WITHOUT_CONTEXT(cudaGetDevice, (int *device), get_device(device))
DEFINE_WITHOUT_CONTEXT(cudaDeviceReset, (void), reset_device())
DEFINE_WITHOUT_CONTEXT(cudaGetDeviceProperties, (struct cudaDeviceProp *properties, int device),
    get_properties(properties, device))
DEFINE_WITHOUT_CONTEXT(cudaDeviceGetAttribute,
    (int *value, enum cudaDeviceAttr attribute, int device),
    DRIVER(cuDeviceGetAttribute, value, (CUdevice_attribute)attribute, device))
/* clang-format on */

/* The kernels that nvcc's start-up code registers, found again by their host functions. */
#include "runtime.h"

#include <stdatomic.h>

#define BUCKETS 4096

/* One translation unit's device code. */
struct binary {
    const void *image;
    CUlibrary library;
    /* A driver older than CUDA 12 has no libraries, so there it is loaded into each device. */
    struct {
        CUmodule module;
        unsigned generation;
    } devices[MAX_DEVICES];
    atomic_bool unregistered;
    struct binary *next;
};

/* Never freed, so that a launch can find it without the lock. */
struct kernel {
    const void *host_function;
    char *name;
    struct binary *binary;
    _Atomic(CUkernel) handle;
    struct {
        CUfunction function;
        unsigned generation;
    } * devices;
    struct kernel *next;
};

static const struct driver *const driver = &legacy_driver;
static _Atomic(struct kernel *) buckets[BUCKETS];
static struct binary *binaries;

static _Atomic(struct kernel *) *bucket_of(const void *host_function) {
    return &buckets[((uintptr_t)host_function >> 4) % BUCKETS];
}

static struct kernel *kernel_find(const void *host_function) {
    struct kernel *kernel = *bucket_of(host_function);
    while (kernel && (kernel->host_function != host_function || kernel->binary->unregistered)) {
        kernel = kernel->next;
    }
    return kernel;
}

static struct binary *binary_add(const void *image) {
    struct binary *binary = allocate(sizeof *binary);
    binary->image = image;
    runtime_lock();
    binary->next = binaries;
    binaries = binary;
    runtime_unlock();
    return binary;
}

/* Takes over the name. */
static void kernel_add(struct binary *binary, const void *host_function, char *name) {
    struct kernel *kernel = allocate(sizeof *kernel);
    kernel->host_function = host_function;
    kernel->name = name;
    kernel->binary = binary;
    runtime_lock();
    kernel->next = *bucket_of(host_function);
    *bucket_of(host_function) = kernel;
    runtime_unlock();
}

static cudaError_t load_from_library(struct kernel *kernel, CUfunction *handle) {
    struct binary *binary = kernel->binary;
    if (!binary->library) {
        TRY(DRIVER(cuLibraryLoadData, &binary->library, binary->image, NULL, NULL, 0, NULL, NULL,
                   0));
    }
    CUkernel found = NULL;
    TRY(DRIVER(cuLibraryGetKernel, &found, binary->library, kernel->name));
    kernel->handle = found;
    *handle = (CUfunction)found;
    return cudaSuccess;
}

static cudaError_t load_from_module(struct kernel *kernel, CUfunction *handle) {
    struct binary *binary = kernel->binary;
    int device = current_device();
    unsigned generation = device_generation(device);
    if (!binary->devices[device].module || binary->devices[device].generation != generation) {
        TRY(DRIVER(cuModuleLoadData, &binary->devices[device].module, binary->image));
        binary->devices[device].generation = generation;
    }
    if (!kernel->devices) {
        kernel->devices = allocate(MAX_DEVICES * sizeof *kernel->devices);
    }
    if (!kernel->devices[device].function || kernel->devices[device].generation != generation) {
        TRY(DRIVER(cuModuleGetFunction, &kernel->devices[device].function,
                   binary->devices[device].module, kernel->name));
        kernel->devices[device].generation = generation;
    }
    *handle = kernel->devices[device].function;
    return cudaSuccess;
}

static bool has_libraries(void) {
    return driver->cuLibraryLoadData && driver->cuLibraryGetKernel;
}

cudaError_t kernel_handle(const void *function, CUfunction *handle) {
    if (!function) {
        return cudaErrorInvalidDeviceFunction;
    }
    struct kernel *kernel = kernel_find(function);
    *handle = kernel ? (CUfunction)kernel->handle : (CUfunction)function;
    if (!kernel || *handle) {
        return cudaSuccess;
    }
    runtime_lock();
    cudaError_t error =
        has_libraries() ? load_from_library(kernel, handle) : load_from_module(kernel, handle);
    runtime_unlock();
    return error;
}

/* nvcc's code asks once and keeps the answer, so it has to outlive a reset and serve every device.
 * Without libraries, only the host function does. */
static cudaError_t get_kernel(cudaKernel_t *kernel, const void *function) {
    if (!kernel) {
        return cudaErrorInvalidValue;
    }
    if (!kernel_find(function)) {
        return cudaErrorInvalidDeviceFunction;
    }
    CUfunction handle = (CUfunction)function;
    if (has_libraries()) {
        TRY(kernel_handle(function, &handle));
    }
    *kernel = (cudaKernel_t)handle;
    return cudaSuccess;
}

/* clang-format off */
DEFINE_WITHOUT_CONTEXT(__cudaGetKernel, (cudaKernel_t *kernel, const void *function),
    get_kernel(kernel, function))
DEFINE_WITHOUT_CONTEXT(cudaGetKernel, (cudaKernel_t *kernel, const void *function),
    get_kernel(kernel, function))
/* clang-format on */

EXPORT const void *gpusim_register_kernel(const char *name) {
    /* The copy's address is unique, so it can stand for the host function. */
    char *copy = duplicate(name);
    kernel_add(binary_add(copy), copy, copy);
    return copy;
}

/* The rest is declared in crt/host_runtime.h, which only nvcc's own output can include. */

EXPORT void **__cudaRegisterFatBinary(void *image) {
    return (void **)binary_add(image);
}

/* Binaries are loaded at their first launch, so nothing is due yet. */
EXPORT void __cudaRegisterFatBinaryEnd(void **handle) {
    (void)handle;
}

EXPORT char __cudaInitModule(void **handle) {
    return (char)(handle && context_bind() == cudaSuccess);
}

EXPORT void __cudaUnregisterFatBinary(void **handle) {
    struct binary *binary = (struct binary *)handle;
    runtime_lock();
    binary->unregistered = true;
    if (binary->library && runtime_is_running()) {
        (void)DRIVER(cuLibraryUnload, binary->library);
    }
    runtime_unlock();
}

EXPORT void __cudaRegisterFunction(void **handle, const char *host_function, char *device_function,
                                   const char *name, int thread_limit, uint3 *thread_index,
                                   uint3 *block_index, dim3 *block, dim3 *grid, int *warp_size) {
    (void)device_function, (void)thread_limit, (void)thread_index, (void)block_index;
    (void)block, (void)grid, (void)warp_size;
    kernel_add((struct binary *)handle, host_function, duplicate(name));
}

/* Kernels don't run, so a __device__ variable needs no storage. */
EXPORT void __cudaRegisterVar(void **handle, char *host_variable, char *device_address,
                              const char *name, int external, size_t bytes, int constant,
                              int global) {
    (void)handle, (void)host_variable, (void)device_address, (void)name;
    (void)external, (void)bytes, (void)constant, (void)global;
}

/* The host reads and writes a __managed__ variable through this pointer. */
EXPORT void __cudaRegisterManagedVar(void **handle, void **host_pointer, char *device_address,
                                     const char *name, int external, size_t bytes, int constant,
                                     int global) {
    (void)handle, (void)device_address, (void)name, (void)external, (void)constant, (void)global;
    *host_pointer = allocate(bytes);
}

/* Finds the driver as the real runtime does: dlopen, one dlsym, then cuGetProcAddress for itself
 * and for everything else. */
#include "runtime.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

struct driver legacy_driver, per_thread_driver;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t started = PTHREAD_ONCE_INIT;
static cudaError_t start_error;
static atomic_bool running, exiting;
static int driver_version;

static PFN_cuGetProcAddress_v12000 get_address;
static PFN_cuGetProcAddress_v11030 get_address_11;

void runtime_lock(void) {
    pthread_mutex_lock(&lock);
}

void runtime_unlock(void) {
    pthread_mutex_unlock(&lock);
}

static void *look_up(const char *name, int version, cuuint64_t flags) {
    void *address = NULL;
    CUdriverProcAddressQueryResult status;
    CUresult result = get_address ? get_address(name, &address, version, flags, &status)
                                  : get_address_11(name, &address, version, flags);
    return result == CUDA_SUCCESS ? address : NULL;
}

static bool find_look_up(void *library) {
    get_address = dlsym(library, "cuGetProcAddress_v2");
    if (get_address) {
        get_address = look_up("cuGetProcAddress", 12000, CU_GET_PROC_ADDRESS_DEFAULT);
    }
    if (get_address) {
        return true;
    }
    get_address_11 = dlsym(library, "cuGetProcAddress");
    if (get_address_11) {
        get_address_11 = look_up("cuGetProcAddress", 11030, CU_GET_PROC_ADDRESS_DEFAULT);
    }
    return get_address_11;
}

/* Per-thread forms are found only from version 7000, which changed no signature used here. */
static void fill(struct driver *driver, cuuint64_t flags, int least_version) {
#define FILL(name, version) \
    driver->name = look_up(#name, version > least_version ? version : least_version, flags);
    DRIVER_CALLS(FILL)
    if (driver_version >= 13000 && GPUSIM_RUNTIME_VERSION >= 13000) {
        driver->cuCtxSynchronize_v2 = look_up("cuCtxSynchronize", 13000, flags);
    }
}

static void stop(void) {
    running = false;
    exiting = true;
}

static void start(void) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library || !find_look_up(library)) {
        start_error = cudaErrorInsufficientDriver;
        return;
    }
    PFN_cuDriverGetVersion_v2020 get_version =
        look_up("cuDriverGetVersion", 2020, CU_GET_PROC_ADDRESS_DEFAULT);
    if (get_version) {
        get_version(&driver_version);
    }
    fill(&legacy_driver, CU_GET_PROC_ADDRESS_DEFAULT, 0);
    fill(&per_thread_driver, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, 7000);
    const struct driver *driver = &legacy_driver;
    start_error = DRIVER(cuInit, 0);
    running = start_error == cudaSuccess;
    /* Registered after the driver's own handler, so the runtime stops before the driver does. */
    atexit(stop);
}

cudaError_t runtime_start(void) {
    pthread_once(&started, start);
    return exiting ? cudaErrorCudartUnloading : start_error;
}

bool runtime_is_running(void) {
    return running;
}

/* A child's calls still go to the driver, which refuses and records them. */
static void enter_child(void) {
    pthread_mutex_init(&lock, NULL);
    running = false;
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, enter_child);
}

static cudaError_t answer(int *version, int value) {
    if (!version) {
        return remember(cudaErrorInvalidValue);
    }
    *version = value;
    return cudaSuccess;
}

EXPORT cudaError_t cudaRuntimeGetVersion(int *runtimeVersion) {
    return answer(runtimeVersion, GPUSIM_RUNTIME_VERSION);
}

/* Without a driver the answer is 0, not an error. */
EXPORT cudaError_t cudaDriverGetVersion(int *driverVersion) {
    runtime_start();
    return answer(driverVersion, driver_version);
}

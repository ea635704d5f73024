#include "device/driver.h"

#include "base/symbols.h"
#include "device/capture.h"
#include <stddef.h>

struct driver driver;

static void *find_either(void *library, const char *symbol, const char *older) {
    void *found = symbols_find(library, symbol);
    return found || !older ? found : symbols_find(library, older);
}

/* Threads that race here store the same values. A lock could deadlock with the dynamic linker's,
 * when a library's constructor launches a kernel. The handle is kept: the collector must never
 * find the driver unloaded. */
void driver_find(const void *some_call) {
    void *library = symbols_open_loaded("libcuda.so.1");
    if (!library && some_call) {
        library = symbols_open_owner(some_call);
    }
    if (!library) {
        return;
    }
#define FIND(field, symbol, older, parameters) \
    STORE(driver.field, (CUresult(*) parameters)find_either(library, symbol, older));
    DRIVER_CALLS(FIND)
#undef FIND
    int release = 0;
    STORE(driver.release, DRIVER(version, &release) == CUDA_SUCCESS ? release : 0);
    /* A compatibility layer may export the newer call over a driver that refuses it. */
    if (release != 0 && release < 12080) {
        STORE(driver.event_elapsed,
              (CUresult(*)(float *, CUevent, CUevent))symbols_find(library, "cuEventElapsedTime"));
    }
    if (release != 0 && release < 12000) {
        STORE(driver.node_kernel, (CUresult(*)(CUgraphNode, void *))symbols_find(
                                      library, "cuGraphKernelNodeGetParams"));
    }
    if (release > CALLS_KNOWN_UP_TO) {
        captures_may_begin_unseen();
    }
    STORE(driver.loaded, true);
}

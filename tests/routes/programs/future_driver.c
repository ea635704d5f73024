/* The look-up of a CUDA 14 driver, in which cuLaunchKernel has a new signature and
 * cuStreamSynchronize has not. */
#include "expect.h"

#include <stdint.h>

static int launch(void) {
    return 1;
}

static int new_launch(void) {
    return 2;
}

static int synchronize(void) {
    return 3;
}

int cuGetProcAddress_v2(const char *name, void **found, int version, uint64_t flags, int *status) {
    (void)flags;
    *found = !is(name, "cuLaunchKernel") ? synchronize : version >= 14000 ? new_launch : launch;
    *status = 0;
    return 0;
}

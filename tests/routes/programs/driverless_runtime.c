/* Launches and waits that take time and never reach a driver, so that only the runtime's wrappers
 * can see them. They ignore their arguments. */
#include <gpusim.h>

#define SPEND(name, ns)   \
    int name(void) {      \
        gpusim_spend(ns); \
        return 0;         \
    }
#define SPEND_IN_BOTH(name, ns) SPEND(name, ns) SPEND(name##_ptsz, ns)

SPEND_IN_BOTH(cudaLaunchKernel, 3000)
SPEND_IN_BOTH(__cudaLaunchKernel, 3000)
SPEND_IN_BOTH(cudaLaunchKernelExC, 3000)
SPEND_IN_BOTH(cudaLaunchCooperativeKernel, 3000)
SPEND_IN_BOTH(cudaGraphLaunch, 3000)
SPEND_IN_BOTH(cudaStreamSynchronize, 7000)
SPEND(cudaEventSynchronize, 7000)
SPEND(cudaDeviceSynchronize, 7000)

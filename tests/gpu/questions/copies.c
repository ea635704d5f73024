/* Which calls wait for a kernel that is already running on the legacy stream. */
#include "ask.h"

#define SMALL 64
#define LARGE (32 << 20)

static CUevent behind;

static void occupy(void) {
    CHECK(cuCtxSynchronize());
    CHECK(spin_for(NULL, LONG_KERNEL_NS));
    CHECK(cuEventRecord(behind, NULL));
}

#define WAITS_ONCE(what, call)                                                \
    do {                                                                      \
        occupy();                                                             \
        CHECK(call);                                                          \
        answer_whether("waits: " what, cuEventQuery(behind) == CUDA_SUCCESS); \
    } while (0)

/* A first call may wait for a reason of its own, such as loading a kernel of the driver's. */
#define WAITS(what, call)       \
    do {                        \
        CHECK(call);            \
        WAITS_ONCE(what, call); \
    } while (0)

static void ask_about_pointers(CUdeviceptr device, void *pinned, void *pageable) {
    unsigned type = 9;
    CUpointer_attribute asked = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    answer_status("pointer: cuPointerGetAttribute of pageable memory",
                  cuPointerGetAttribute(&type, asked, (CUdeviceptr)pageable));
    CHECK(cuPointerGetAttributes(1, &asked, (void *[]){&type}, (CUdeviceptr)pageable));
    answer_whether("pointer: cuPointerGetAttributes gives pageable memory type 0", type == 0);
    CHECK(cuPointerGetAttribute(&type, asked, (CUdeviceptr)pinned + 1));
    answer_whether("pointer: pinned memory is the host's", type == CU_MEMORYTYPE_HOST);
    CHECK(cuPointerGetAttribute(&type, asked, device + 1));
    answer_whether("pointer: device memory is the device's", type == CU_MEMORYTYPE_DEVICE);
}

void ask_about_copies(void) {
    static char pageable[LARGE];
    CUcontext context = start();
    CUdeviceptr device, other;
    void *pinned, *more;
    behind = new_event();
    CHECK(cuMemAlloc(&device, LARGE));
    CHECK(cuMemAlloc(&other, LARGE));
    CHECK(cuMemAllocHost(&pinned, LARGE));
    ask_about_pointers(device, pinned, pageable);

    CUDA_MEMCPY2D rows = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                          .srcDevice = device,
                          .srcPitch = 512,
                          .dstMemoryType = CU_MEMORYTYPE_HOST,
                          .dstHost = pageable,
                          .dstPitch = SMALL,
                          .WidthInBytes = SMALL,
                          .Height = 4};
    WAITS("cuMemcpyHtoD, pageable", cuMemcpyHtoD(device, pageable, SMALL));
    WAITS("cuMemcpyHtoD, pinned", cuMemcpyHtoD(device, pinned, SMALL));
    WAITS("cuMemcpyDtoH, pinned", cuMemcpyDtoH(pinned, device, SMALL));
    WAITS("cuMemcpyDtoD", cuMemcpyDtoD(other, device, SMALL));
    WAITS("cuMemcpyPeer", cuMemcpyPeer(other, context, device, context, SMALL));
    WAITS("cuMemcpyHtoDAsync, pageable", cuMemcpyHtoDAsync(device, pageable, SMALL, NULL));
    WAITS("cuMemcpyHtoDAsync, pageable, 32 MiB", cuMemcpyHtoDAsync(device, pageable, LARGE, NULL));
    WAITS("cuMemcpyHtoDAsync, pinned, 32 MiB", cuMemcpyHtoDAsync(device, pinned, LARGE, NULL));
    WAITS("cuMemcpyDtoHAsync, pageable", cuMemcpyDtoHAsync(pageable, device, SMALL, NULL));
    WAITS("cuMemcpyDtoHAsync, pinned", cuMemcpyDtoHAsync(pinned, device, SMALL, NULL));
    WAITS("cuMemcpyAsync, host to host",
          cuMemcpyAsync((CUdeviceptr)pageable, (CUdeviceptr)pinned, SMALL, NULL));
    WAITS("cuMemcpy2DAsync to pageable memory", cuMemcpy2DAsync(&rows, NULL));
    WAITS("cuMemsetD8", cuMemsetD8(device, 0, SMALL));
    WAITS("cuMemsetD8 of pinned memory", cuMemsetD8((CUdeviceptr)pinned, 0, SMALL));
    WAITS("cuMemAllocHost", cuMemAllocHost(&more, SMALL));
    WAITS_ONCE("cuMemFreeHost", cuMemFreeHost(pinned));
    WAITS_ONCE("cuMemFree", cuMemFree(other));
    CHECK(cuCtxSynchronize());
}

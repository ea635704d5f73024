/* For the programs that use the driver API: a kernel that counts itself and spins for a time. */
#ifndef GPU_CHECK_SPIN_PTX_H
#define GPU_CHECK_SPIN_PTX_H

#include "workload.h"

#include <cuda.h>
#include <stdint.h>

static const char spin_ptx[] = ".version 6.0\n"
                               ".target sm_50\n"
                               ".address_size 64\n"
                               ".visible .entry spin(.param .u64 ns, .param .u64 kernels_run) {\n"
                               "  .reg .u64 now, end, counter;\n"
                               "  .reg .pred early;\n"
                               "  ld.param.u64 end, [ns];\n"
                               "  ld.param.u64 counter, [kernels_run];\n"
                               "  mov.u64 now, %globaltimer;\n"
                               "  add.u64 end, end, now;\n"
                               "  red.add.u32 [counter], 1;\n"
                               "again:\n"
                               "  mov.u64 now, %globaltimer;\n"
                               "  setp.lt.u64 early, now, end;\n"
                               "  @early bra again;\n"
                               "  ret;\n"
                               "}\n";

static inline CUcontext use_first_device(void) {
    CUdevice device;
    CUcontext context;
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, 0));
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));
    return context;
}

static inline CUfunction load_spin(void) {
    CUmodule module;
    CUfunction spin;
    CHECK(cuModuleLoadData(&module, spin_ptx));
    CHECK(cuModuleGetFunction(&spin, module, "spin"));
    return spin;
}

#endif

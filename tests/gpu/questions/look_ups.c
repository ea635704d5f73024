/* cuGetProcAddress, and the names of functions and kernels. */
#include "ask.h"

#include <dlfcn.h>
#include <string.h>

#define LEGACY CU_GET_PROC_ADDRESS_LEGACY_STREAM
#define PER_THREAD CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM

/* Answers with the exported symbol that was found, or else with why none was. */
static void look_up(const char *name, int version, cuuint64_t flags) {
    static const char *const suffixes[] = {"", "_v2", "_ptsz", "_v2_ptsz", "_ptds", "_v2_ptds"};
    static const char *const misses[] = {"NULL", "not found", "version not sufficient"};
    char question[128], symbol[128];
    snprintf(question, sizeof question, "look-up: '%s' at %d%s", name, version,
             flags == PER_THREAD ? ", per thread" : "");
    void *found = NULL;
    CUdriverProcAddressQueryResult miss = CU_GET_PROC_ADDRESS_SUCCESS;
    CUresult status = cuGetProcAddress(name, &found, version, flags, &miss);
    if (status != CUDA_SUCCESS || !found) {
        answer(question, status != CUDA_SUCCESS ? status_name(status) : misses[miss % 3]);
        return;
    }
    for (size_t i = 0; i < sizeof suffixes / sizeof *suffixes; i++) {
        snprintf(symbol, sizeof symbol, "%s%s", name, suffixes[i]);
        if (dlsym(RTLD_DEFAULT, symbol) == found) {
            answer(question, symbol);
            return;
        }
    }
    answer(question, "a function that is not exported");
}

static void ask_about_names(void) {
    CUlibrary library;
    CUkernel kernel;
    CUfunction function;
    const char *name = "";
    CHECK(cuLibraryLoadData(&library, spin_ptx, NULL, NULL, 0, NULL, NULL, 0));
    CHECK(cuLibraryGetKernel(&kernel, library, "spin"));
    CHECK(cuKernelGetFunction(&function, kernel));
    answer_whether("name: a kernel and its function are one handle",
                   (void *)kernel == (void *)function);
    CHECK(cuKernelGetName(&name, kernel));
    answer("name: cuKernelGetName of a kernel", name);
    CHECK(cuFuncGetName(&name, function));
    answer("name: cuFuncGetName of a function", name);
    answer_status("name: cuFuncGetName of a kernel", cuFuncGetName(&name, (CUfunction)kernel));
    answer_status("name: cuKernelGetName of a function",
                  cuKernelGetName(&name, (CUkernel)function));
}

void ask_about_look_ups(void) {
    look_up("cuInit", 2000, LEGACY);
    start();
    look_up("", 12000, LEGACY);
    look_up("cuNoSuchCall", 12000, LEGACY);
    look_up("cuMemAlloc_v2", 12000, LEGACY);
    look_up("cuLaunchKernel", 99000, LEGACY);
    look_up("cuLaunchKernel", 12000, LEGACY);
    look_up("cuLaunchKernel", 12000, PER_THREAD);
    look_up("cuLaunchKernel", 4000, PER_THREAD);
    look_up("cuLaunchKernelEx", 11000, LEGACY);
    look_up("cuGetProcAddress", 11030, LEGACY);
    look_up("cuGetProcAddress", 12000, LEGACY);
    look_up("cuCtxSynchronize", 12000, PER_THREAD);
    look_up("cuCtxSynchronize", 13000, LEGACY);
    look_up("cuStreamBeginCapture", 10000, LEGACY);
    look_up("cuStreamBeginCapture", 10010, PER_THREAD);
    look_up("cuMemcpyHtoD", 2000, LEGACY);
    look_up("cuMemcpyHtoD", 12000, PER_THREAD);
    look_up("cuMemcpyBatchAsync", 12080, LEGACY);
    look_up("cuMemcpyBatchAsync", 13000, PER_THREAD);
    ask_about_names();
}

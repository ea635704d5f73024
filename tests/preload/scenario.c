#include "scenario.h"

#include <string.h>

#define SCENARIO_LIMIT 128

static struct {
    const char *name;
    void (*run)(void);
} scenarios[SCENARIO_LIMIT];
static int scenario_count;
static char **arguments;
static int argument_count;

void scenario_register(const char *name, void (*run)(void)) {
    CHECK(scenario_count == SCENARIO_LIMIT);
    scenarios[scenario_count].name = name;
    scenarios[scenario_count++].run = run;
}

void scenario_check(int status, const char *call) {
    if (status != 0) {
        fprintf(stderr, "%s returned %d\n", call, status);
        exit(70);
    }
}

const char *text_argument(int index) {
    return index < argument_count ? arguments[index] : NULL;
}

uint64_t argument(int index, uint64_t fallback) {
    return index < argument_count ? strtoull(arguments[index], NULL, 10) : fallback;
}

CUcontext use_device(int index) {
    CUdevice device;
    CUcontext context;
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, index));
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));
    return context;
}

CUstream new_stream(void) {
    CUstream stream;
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

CUfunction spin_kernel(const char *name) {
    char *ptx = NULL;
    CHECK(asprintf(&ptx,
                   ".version 6.0\n.target sm_50\n.address_size 64\n"
                   ".visible .entry %s(.param .u64 ns) {\n"
                   "  .reg .u64 start, now, length;\n"
                   "  .reg .pred early;\n"
                   "  ld.param.u64 length, [ns];\n"
                   "  mov.u64 start, %%globaltimer;\n"
                   "again:\n"
                   "  mov.u64 now, %%globaltimer;\n"
                   "  sub.u64 now, now, start;\n"
                   "  setp.lt.u64 early, now, length;\n"
                   "  @early bra again;\n"
                   "  ret;\n"
                   "}\n",
                   name) < 0);
    CUmodule module;
    CUfunction kernel;
    CHECK(cuModuleLoadData(&module, ptx));
    CHECK(cuModuleGetFunction(&kernel, module, name));
    free(ptx);
    return kernel;
}

CUresult try_spin(CUfunction kernel, CUstream stream, uint64_t ns) {
    void *parameters[] = {&ns};
    return cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, parameters, NULL);
}

void spin(CUfunction kernel, CUstream stream, uint64_t ns) {
    CHECK(try_spin(kernel, stream, ns));
}

int main(int argc, char **argv) {
    for (int i = 0; argc > 1 && i < scenario_count; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            arguments = argv + 2;
            argument_count = argc - 2;
            scenarios[i].run();
            return 0;
        }
    }
    fprintf(stderr, "usage: %s SCENARIO [NUMBER...]; the scenarios are:\n", argv[0]);
    for (int i = 0; i < scenario_count; i++) {
        fprintf(stderr, "  %s\n", scenarios[i].name);
    }
    return 64;
}

/* The loop of train.cu for a machine without nvcc. It uses the driver API, and each of its kernels
 * only waits for as long as a real one might run.
 *
 *   cc -Iinclude -I"$(scripts/find-cuda)" docs/examples/train.c -lcuda -o train
 *   LD_PRELOAD=build/libgputime.so ./train
 */
#include <cuda.h>
#include <gputime.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    STEPS = 100,
    BATCH_VALUES = 1024 * 64
};

#define SPIN_KERNEL(name)                          \
    ".visible .entry " name "(.param .u64 ns) {\n" \
    "  .reg .u64 now, end;\n"                      \
    "  .reg .pred early;\n"                        \
    "  ld.param.u64 end, [ns];\n"                  \
    "  mov.u64 now, %globaltimer;\n"               \
    "  add.u64 end, end, now;\n"                   \
    "again:\n"                                     \
    "  mov.u64 now, %globaltimer;\n"               \
    "  setp.lt.u64 early, now, end;\n"             \
    "  @early bra again;\n"                        \
    "  ret;\n"                                     \
    "}\n"

static const char ptx[] = ".version 6.0\n.target sm_50\n.address_size 64\n" //
    SPIN_KERNEL("matmul_spin") SPIN_KERNEL("relu_spin")                     //
    SPIN_KERNEL("squared_error_spin") SPIN_KERNEL("sgd_spin");

struct kernel {
    const char *name;
    uint64_t ns;
    CUfunction function;
};

static struct kernel matmul = {.name = "matmul_spin", .ns = 420000};
static struct kernel relu = {.name = "relu_spin", .ns = 25000};
static struct kernel squared_error = {.name = "squared_error_spin", .ns = 30000};
static struct kernel sgd = {.name = "sgd_spin", .ns = 60000};

static void check(CUresult status) {
    if (status != CUDA_SUCCESS) {
        fprintf(stderr, "train: CUDA error %d\n", (int)status);
        exit(1);
    }
}

static void start_cuda(void) {
    CUdevice device;
    CUcontext context;
    CUmodule module;
    check(cuInit(0));
    check(cuDeviceGet(&device, 0));
    check(cuDevicePrimaryCtxRetain(&context, device));
    check(cuCtxSetCurrent(context));
    check(cuModuleLoadData(&module, ptx));

    struct kernel *kernels[] = {&matmul, &relu, &squared_error, &sgd, NULL};
    for (struct kernel **kernel = kernels; *kernel; kernel++) {
        check(cuModuleGetFunction(&(*kernel)->function, module, (*kernel)->name));
    }
}

static void launch(struct kernel *kernel) {
    void *arguments[] = {&kernel->ns};
    check(cuLaunchKernel(kernel->function, 1, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL));
}

static void load(CUdeviceptr inputs) {
    GPUTIME_SCOPE("load");
    static float batch[BATCH_VALUES];
    for (int i = 0; i < BATCH_VALUES; i++) {
        batch[i] = (float)drand48();
    }
    check(cuMemcpyHtoDAsync(inputs, batch, sizeof batch, NULL));
}

static void forward(void) {
    GPUTIME_SCOPE("forward");
    launch(&matmul);
    launch(&relu);
    launch(&matmul);
    launch(&squared_error);
}

static void backward(void) {
    GPUTIME_SCOPE("backward");
    launch(&matmul);
    launch(&matmul);
    launch(&relu);
    launch(&matmul);
}

static void update(void) {
    GPUTIME_SCOPE("optimizer");
    launch(&sgd);
    launch(&sgd);
}

int main(void) {
    CUdeviceptr inputs;
    start_cuda();
    check(cuMemAlloc(&inputs, BATCH_VALUES * sizeof(float)));

    for (int step = 0; step < STEPS; step++) {
        gputime_step();
        gputime_begin("step");
        load(inputs);
        forward();
        backward();
        update();
        check(cuStreamSynchronize(NULL));
        gputime_end();
    }

    check(cuMemFree(inputs));
    printf("ran %d steps\n", STEPS);
    return fflush(stdout) != 0;
}

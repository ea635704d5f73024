/* Programs that switch and destroy contexts, reuse handles, and fail. */
#include "hazards.h"

#include <errno.h>

static void expect_current(CUcontext expected) {
    CUcontext current;
    CHECK(cuCtxGetCurrent(&current));
    EXPECT(current == expected);
}

/* Arguments: contexts, and the devices to spread them over. */
SCENARIO(in_turn) {
    struct {
        CUcontext context;
        CUfunction kernel;
        CUstream stream;
    } places[64];
    uint64_t count = argument(0, 2);
    for (uint64_t i = 0; i < count; i++) {
        places[i].context = new_context((int)(i % argument(1, 1)));
        places[i].kernel = spin_kernel(i % 2 ? "spin_odd" : "spin_even");
        places[i].stream = i % 4 < 2 ? new_stream() : NULL;
        CHECK(cuCtxPopCurrent(NULL));
    }
    for (int round = 0; round < 50; round++) {
        for (uint64_t i = 0; i < count; i++) {
            CHECK(cuCtxSetCurrent(places[i].context));
            spin(places[i].kernel, places[i].stream, (i % 2 + 1) * 100 * US);
            expect_current(places[i].context);
        }
    }
    for (uint64_t i = 0; i < count; i++) {
        CHECK(cuCtxSetCurrent(places[i].context));
        CHECK(cuCtxSynchronize());
    }
}

/* A graph may be launched into a stream of a context that is not the current one. */
SCENARIO(stream_of_another_context) {
    CUcontext home = new_context(0);
    CUfunction kernel = spin_kernel("spin");
    CUstream stream = new_stream();
    CUgraph graph;
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    spin(kernel, stream, MS);
    CHECK(cuStreamEndCapture(stream, &graph));
    CUgraphExec executable = instantiate(graph);
    CUcontext other = new_context(0);
    for (int i = 0; i < 40; i++) {
        CHECK(cuGraphLaunch(executable, stream));
        expect_current(other);
    }
    CHECK(cuCtxSetCurrent(home));
    CHECK(cuStreamSynchronize(stream));
}

/* Argument: destroy, release or reset. Three times over, a context goes with ten launches of 2 ms
 * still running. */
SCENARIO(ended_with_work_pending) {
    for (int round = 0; round < 3; round++) {
        CUcontext context = argument_is(0, "destroy") ? new_context(0) : use_device(0);
        spin_times(spin_kernel("spin"), round % 2 ? new_stream() : NULL, 10, 2 * MS);
        CHECK(argument_is(0, "destroy")   ? cuCtxDestroy(context)
              : argument_is(0, "release") ? cuDevicePrimaryCtxRelease(0)
                                          : cuDevicePrimaryCtxReset(0));
    }
}

/* As a library does that borrows the primary context. Prints whether the release waited. */
SCENARIO(release_that_is_not_the_last) {
    CUfunction kernel = do_some_work();
    CUstream stream = new_stream();
    use_device(0);
    spin(kernel, stream, 800 * MS);
    CHECK(cuDevicePrimaryCtxRelease(0));
    say(cuStreamQuery(stream) == CUDA_ERROR_NOT_READY ? "running" : "finished");
    spin(kernel, stream, MS);
    CHECK(cuStreamSynchronize(stream));
}

SCENARIO(reset_with_a_stuck_kernel) {
    spin(do_some_work(), NULL, GPUSIM_FOREVER);
    CHECK(cuDevicePrimaryCtxReset(0));
    do_some_work();
}

/* Argument: how many, one after another. */
SCENARIO(many_contexts) {
    for (uint64_t i = 0; i < argument(0, 1); i++) {
        CUcontext context = new_context(0);
        spin(spin_kernel("spin"), NULL, MS);
        CHECK(cuCtxSynchronize());
        CHECK(cuCtxDestroy(context));
    }
}

static void *destroy_soon(void *context) {
    sleep_ms(100);
    CHECK(cuCtxDestroy(context));
    return NULL;
}

/* A thread destroys a context while the library's exit handler is waiting for kernels. */
SCENARIO(destroyed_during_exit) {
    CUcontext doomed = new_context(0);
    spin(spin_kernel("spin_doomed"), NULL, 300 * MS);
    new_context(0);
    spin(spin_kernel("spin"), NULL, SECOND);
    CHECK(pthread_detach(start_thread(destroy_soon, doomed)));
}

SCENARIO(stream_reused) {
    CUfunction kernel = do_some_work();
    for (int i = 0; i < 20; i++) {
        CUstream stream = new_stream();
        spin(kernel, stream, MS);
        CHECK(cuStreamDestroy(stream));
    }
    CHECK(cuCtxSynchronize());
}

/* The name's buffer is overwritten as soon as the driver has seen it. */
static CUmodule load_named(int number, CUfunction *kernel) {
    char name[32];
    char ptx[256];
    CUmodule module;
    snprintf(name, sizeof name, "spin_%d", number);
    snprintf(ptx, sizeof ptx,
             ".version 6.0\n.target sm_50\n.address_size 64\n"
             ".visible .entry %s(.param .u64 ns) { ret; }\n",
             name);
    CHECK(cuModuleLoadData(&module, ptx));
    CHECK(cuModuleGetFunction(kernel, module, name));
    explicit_bzero(name, sizeof name);
    return module;
}

/* Launches spin_N N times. Prints whether the driver used a handle twice. */
SCENARIO(module_reused) {
    use_device(0);
    CUfunction previous = NULL;
    bool reused = false;
    for (int i = 1; i <= 5; i++) {
        CUfunction kernel;
        CUmodule module = load_named(i, &kernel);
        spin_times(kernel, NULL, (uint64_t)i, MS);
        CHECK(cuCtxSynchronize());
        CHECK(cuModuleUnload(module));
        reused = reused || kernel == previous;
        previous = kernel;
    }
    say(reused ? "reused" : "fresh");
}

/* The same, where the module goes with its context. */
SCENARIO(module_reused_after_its_context) {
    for (int i = 1; i <= 5; i++) {
        CUfunction kernel;
        CUcontext context = new_context(0);
        load_named(i, &kernel);
        spin_times(kernel, NULL, (uint64_t)i, MS);
        CHECK(cuCtxSynchronize());
        CHECK(cuCtxDestroy(context));
    }
}

/* Launches the Nth graph N times. */
SCENARIO(graph_reused) {
    use_device(0);
    CUfunction kernel = spin_kernel("spin");
    CUstream stream = new_stream();
    for (int i = 1; i <= 3; i++) {
        CUgraph graph;
        CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
        spin(kernel, stream, MS);
        CHECK(cuStreamEndCapture(stream, &graph));
        CUgraphExec executable = instantiate(graph);
        for (int j = 0; j < i; j++) {
            CHECK(cuGraphLaunch(executable, stream));
        }
        CHECK(cuStreamSynchronize(stream));
        CHECK(cuGraphExecDestroy(executable));
    }
}

#define SHOW(call) \
    (errno = EDOM, result = (call), printf("%s: %d, errno %d\n", #call, result, errno))

SCENARIO(failed_launch) {
    CUfunction kernel = do_some_work();
    uint64_t ns = MS;
    void *parameters[] = {&ns};
    CUresult result;
    SHOW(cuLaunchKernel(kernel, 0, 1, 1, 1, 1, 1, 0, NULL, parameters, NULL));
    SHOW(cuLaunchKernel(kernel, 1, 1, 1, 0, 1, 1, 0, NULL, parameters, NULL));
    SHOW(try_spin(kernel, NULL, MS));
    SHOW(cuCtxSynchronize());
}

/* The pause lets the collector read the work that precedes the fault. */
SCENARIO(kernel_faults) {
    CUfunction kernel = do_some_work();
    CUmodule module;
    CUfunction trap;
    CHECK(cuModuleLoadData(&module, ".version 6.0\n.target sm_50\n.address_size 64\n"
                                    ".visible .entry trap_now() { trap; }\n"));
    CHECK(cuModuleGetFunction(&trap, module, "trap_now"));
    sleep_ms(500);
    CHECK(cuLaunchKernel(trap, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    printf("%d\n", cuCtxSynchronize());
    printf("%d\n", try_spin(kernel, NULL, MS));
    printf("%d\n", cuStreamSynchronize(NULL));
    exit(3);
}

/* Launches spin_library twice as a CUkernel, and once as its CUfunction. */
SCENARIO(library_kernel) {
    use_device(0);
    CUlibrary library;
    CUkernel kernel;
    CUfunction function;
    CHECK(cuLibraryLoadData(&library,
                            ".version 6.0\n.target sm_50\n.address_size 64\n"
                            ".visible .entry spin_library(.param .u64 ns) { ret; }\n",
                            NULL, NULL, 0, NULL, NULL, 0));
    CHECK(cuLibraryGetKernel(&kernel, library, "spin_library"));
    CHECK(cuKernelGetFunction(&function, kernel));
    spin_times((CUfunction)kernel, NULL, 2, MS);
    spin(function, NULL, MS);
    spin(spin_kernel("spin_module"), NULL, 2 * MS);
    CHECK(cuCtxSynchronize());
}

SCENARIO(programmatic) {
    CUfunction kernel = do_some_work();
    uint64_t ns = MS;
    void *parameters[] = {&ns};
    CUlaunchAttribute attribute = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
    CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, new_stream(), &attribute, 1};
    for (int i = 0; i < 3; i++) {
        attribute.value.programmaticStreamSerializationAllowed = i > 0;
        CHECK(cuLaunchKernelEx(&config, kernel, parameters, NULL));
    }
    CHECK(cuCtxSynchronize());
}

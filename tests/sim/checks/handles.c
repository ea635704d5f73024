/* Contexts, and what happens to the handles that they own. */
#include "harness.h"

static CUcontext new_context(CUdevice device) {
    CUcontext context;
    OK(cuCtxCreate(&context, NULL, 0, device));
    return context;
}

static CUcontext current(void) {
    CUcontext context;
    OK(cuCtxGetCurrent(&context));
    return context;
}

static unsigned long long id_of(CUcontext context) {
    unsigned long long id;
    OK(cuCtxGetId(context, &id));
    return id;
}

static void calls_need_init_and_then_a_context(void) {
    CUevent event;
    assert_int_equal(cuEventCreate(&event, 0), CUDA_ERROR_NOT_INITIALIZED);
    OK(cuInit(0));
    REFUSED(cuEventCreate(&event, 0), CUDA_ERROR_INVALID_CONTEXT,
            "cuEventCreate: no current context");
}

static void a_machine_may_have_no_device(void) {
    assert_int_equal(cuInit(0), CUDA_ERROR_NO_DEVICE);
}

static void devices_are_kept_apart(void) {
    start();
    CUdevice device;
    char name[32];
    assert_int_equal(cuDeviceGet(&device, 2), CUDA_ERROR_INVALID_DEVICE);
    OK(cuDeviceGetName(name, sizeof name, 1));
    assert_string_equal(name, "Simulated GPU");
    OK(spin(NULL, 900));
    new_context(1);
    OK(cuCtxGetDevice(&device));
    assert_int_equal(device, 1);
    OK(spin(NULL, 40));
    assert_int_equal(drain(), 40);
    assert_true(ledger_has("{\"index\": 0, \"launches\": 1, \"gpu_ns\": 900, \"busy_ns\": 900}"));
    assert_true(ledger_has("{\"index\": 1, \"launches\": 1, \"gpu_ns\": 40, \"busy_ns\": 40}"));
}

static void contexts_form_a_stack(void) {
    CUcontext primary = start(), created = new_context(0), popped;
    assert_ptr_equal(current(), created);
    OK(cuCtxPushCurrent(primary));
    OK(cuCtxPopCurrent(&popped));
    assert_ptr_equal(popped, primary);
    OK(cuCtxDestroy(created));
    assert_ptr_equal(current(), primary);
    REFUSED(cuCtxPushCurrent(created), CUDA_ERROR_INVALID_CONTEXT,
            "cuCtxPushCurrent: stale context");
    REFUSED(cuCtxDestroy(primary), CUDA_ERROR_INVALID_CONTEXT, "cuCtxDestroy: primary context");
    OK(cuCtxSetCurrent(NULL));
    assert_null(current());
}

static void *destroy_context(void *context) {
    OK(cuCtxDestroy(context));
    return NULL;
}

static void a_destroyed_context_stays_current_in_other_threads(void) {
    start();
    CUcontext context = new_context(0);
    unsigned long long id = id_of(context);
    on_another_thread(destroy_context, context);
    assert_ptr_equal(current(), context);
    REFUSED(cuCtxSynchronize(), CUDA_ERROR_CONTEXT_IS_DESTROYED,
            "cuCtxSynchronize: destroyed context");
    assert_ptr_equal(new_context(0), context);
    assert_int_not_equal(id_of(context), id);
}

static void the_last_release_takes_every_handle_with_it(void) {
    CUcontext context = start();
    unsigned long long id = id_of(context), gone;
    start();
    CUevent event = new_event();
    CUstream stream = new_stream(0);
    CUfunction function = function_named("plain");
    OK(cuDevicePrimaryCtxRelease(0));
    OK(cuEventQuery(event));
    OK(cuDevicePrimaryCtxRelease(0));
    assert_int_equal(cuCtxGetId(context, &gone), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    assert_int_equal(gpusim_violation_count(), 0);
    REFUSED(cuDevicePrimaryCtxRelease(0), CUDA_ERROR_INVALID_CONTEXT,
            "cuDevicePrimaryCtxRelease: context not retained");

    assert_ptr_equal(start(), context);
    assert_int_not_equal(id_of(context), id);
    REFUSED(cuEventRecord(event, NULL), CUDA_ERROR_INVALID_HANDLE, "cuEventRecord: stale event");
    REFUSED(cuStreamQuery(stream), CUDA_ERROR_INVALID_HANDLE, "cuStreamQuery: stale stream");
    REFUSED(launch(function, NULL), CUDA_ERROR_INVALID_HANDLE, "cuLaunchKernel: stale function");
    assert_true(ledger_has("\"cuEventRecord: stale event\""));
}

static void handles_do_not_cross_contexts(void) {
    CUcontext first = start(), found;
    CUevent event = recorded_on(NULL);
    CUstream stream = new_stream(0);
    CUfunction function = function_named("plain");
    new_context(0);
    float ms;
    REFUSED(cuEventRecord(event, NULL), CUDA_ERROR_INVALID_HANDLE,
            "cuEventRecord: event of another context");
    REFUSED(launch(function, NULL), CUDA_ERROR_INVALID_HANDLE,
            "cuLaunchKernel: function of another context");
    REFUSED(cuEventElapsedTime(&ms, event, recorded_on(NULL)), CUDA_ERROR_INVALID_HANDLE,
            "cuEventElapsedTime: events of two contexts");
    OK(cuEventRecord(event, stream));
    OK(cuStreamWaitEvent(NULL, event, 0));
    OK(cuStreamGetCtx(stream, &found));
    assert_ptr_equal(found, first);
}

static void only_timed_and_recorded_events_have_a_time(void) {
    start();
    CUevent untimed, fresh = new_event(), timed = recorded_on(NULL);
    OK(cuEventCreate(&untimed, CU_EVENT_DISABLE_TIMING));
    OK(cuEventRecord(untimed, NULL));
    OK(cuEventQuery(fresh));
    float ms;
    assert_int_equal(cuEventElapsedTime(&ms, timed, fresh), CUDA_ERROR_INVALID_HANDLE);
    assert_int_equal(cuEventElapsedTime(&ms, untimed, timed), CUDA_ERROR_INVALID_HANDLE);
}

static void the_latest_destroyed_handle_is_reused_first(void) {
    start();
    CUstream first = new_stream(0), second = new_stream(0);
    OK(cuStreamDestroy(first));
    OK(cuStreamDestroy(second));
    assert_ptr_equal(new_stream(0), second);
    assert_ptr_equal(new_stream(0), first);

    CUmodule module;
    CUfunction old, again;
    const char *name;
    OK(cuModuleLoadData(&module, "image"));
    OK(cuModuleGetFunction(&old, module, "old"));
    OK(cuModuleGetFunction(&again, module, "old"));
    assert_ptr_equal(again, old);
    OK(cuModuleUnload(module));
    REFUSED(cuFuncGetName(&name, old), CUDA_ERROR_INVALID_VALUE, "cuFuncGetName: stale function");
    assert_ptr_equal(function_named("new"), old);
    OK(cuFuncGetName(&name, old));
    assert_string_equal(name, "new");
}

static void a_kernel_is_not_a_function_but_launches_in_any_context(void) {
    start();
    CUlibrary library;
    CUkernel kernel;
    CUmodule module;
    CUfunction function, from_module;
    const char *name;
    OK(cuLibraryLoadData(&library, "image", NULL, NULL, 0, NULL, NULL, 0));
    OK(cuLibraryGetKernel(&kernel, library, "plain"));
    OK(cuKernelGetFunction(&function, kernel));
    OK(cuLibraryGetModule(&module, library));
    OK(cuModuleGetFunction(&from_module, module, "plain"));
    assert_ptr_equal(from_module, function);
    assert_int_equal(cuFuncGetName(&name, (CUfunction)kernel), CUDA_ERROR_INVALID_HANDLE);
    assert_int_equal(cuKernelGetName(&name, (CUkernel)function), CUDA_ERROR_INVALID_HANDLE);
    OK(cuKernelGetName(&name, kernel));
    assert_string_equal(name, "plain");

    OK(cuDevicePrimaryCtxReset(0));
    new_context(0);
    OK(launch((CUfunction)kernel, NULL));
    assert_int_equal(gpusim_violation_count(), 0);
    OK(cuLibraryUnload(library));
    REFUSED(launch((CUfunction)kernel, NULL), CUDA_ERROR_INVALID_HANDLE,
            "cuLaunchKernel: stale kernel");
}

static void the_list_of_violations_is_bounded_but_the_count_is_not(void) {
    start();
    for (int i = 0; i < 10000; i++) {
        REFUSED(cuEventQuery(NULL), CUDA_ERROR_INVALID_HANDLE, "cuEventQuery: invalid event");
    }
    assert_int_equal(ledger_number("violation_count"), 10000);
    assert_true(ledger_has("invalid event\"]\n}"));
}

int main(void) {
    const struct sim_case cases[] = {
        CASE(calls_need_init_and_then_a_context, ""),
        CASE(a_machine_may_have_no_device, "GPUSIM_DEVICES=0"),
        CASE(devices_are_kept_apart, "GPUSIM_DEVICES=2"),
        CASE(contexts_form_a_stack, ""),
        CASE(a_destroyed_context_stays_current_in_other_threads, ""),
        CASE(the_last_release_takes_every_handle_with_it, ""),
        CASE(handles_do_not_cross_contexts, ""),
        CASE(only_timed_and_recorded_events_have_a_time, ""),
        CASE(the_latest_destroyed_handle_is_reused_first, ""),
        CASE(a_kernel_is_not_a_function_but_launches_in_any_context, ""),
        CASE(the_list_of_violations_is_bounded_but_the_count_is_not, ""),
    };
    return RUN_CASES(cases);
}

/* Finding calls, in new and old drivers, and making them fail. */
#include "harness.h"

#include <cudaTypedefs.h>
#include <dlfcn.h>
#include <stdlib.h>

#define LEGACY CU_GET_PROC_ADDRESS_LEGACY_STREAM
#define PER_THREAD CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM

static void *find(const char *name, int version, cuuint64_t flags,
                  CUdriverProcAddressQueryResult expected) {
    void *address = &address;
    CUdriverProcAddressQueryResult status;
    OK(cuGetProcAddress(name, &address, version, flags, &status));
    assert_int_equal(status, expected);
    return address;
}

static void version_and_flags_choose_the_symbol(void) {
    const struct {
        const char *name, *symbol;
        int version, flags;
    } rows[] = {
        {"cuGetProcAddress", "cuGetProcAddress", 11030, 0},
        {"cuGetProcAddress", "cuGetProcAddress_v2", 12000, 0},
        {"cuCtxSynchronize", "cuCtxSynchronize", 12090, 0},
        {"cuCtxSynchronize", "cuCtxSynchronize_v2", 13000, PER_THREAD},
        {"cuLaunchKernel", "cuLaunchKernel", 13000, LEGACY},
        {"cuLaunchKernel", "cuLaunchKernel_ptsz", 7000, PER_THREAD},
        {"cuStreamBeginCapture", "cuStreamBeginCapture_ptsz", 10000, PER_THREAD},
        {"cuStreamBeginCapture", "cuStreamBeginCapture_v2", 10010, 0},
        {"cuStreamGetCtx", "cuStreamGetCtx_v2", 12050, 0},
        {"cuEventElapsedTime", "cuEventElapsedTime", 12070, 0},
        {"cuEventElapsedTime", "cuEventElapsedTime_v2", 12080, 0},
        {"cuMemcpyHtoD", "cuMemcpyHtoD", 2000, 0},
        {"cuMemcpyHtoD", "cuMemcpyHtoD_v2_ptds", 13000, PER_THREAD},
        {"cuMemcpyBatchAsync", "cuMemcpyBatchAsync", 12080, 0},
        {"cuMemcpyBatchAsync", "cuMemcpyBatchAsync_v2_ptsz", 13000, PER_THREAD},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        void *address =
            find(rows[i].name, rows[i].version, rows[i].flags, CU_GET_PROC_ADDRESS_SUCCESS);
        assert_non_null(address);
        assert_ptr_equal(address, dlsym(RTLD_DEFAULT, rows[i].symbol));
    }
}

static void a_miss_succeeds_with_null(void) {
    assert_null(find("", 13000, 0, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND));
    assert_null(find("cuMemAlloc_v2", 13000, 0, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND));
    assert_null(
        find("cuLaunchKernel", 4000, PER_THREAD, CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT));
    assert_null(find("cuFuncGetName", 12020, 0, CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT));
    void *address;
    assert_int_equal(cuGetProcAddress("cuInit", &address, 13010, 0, NULL),
                     CUDA_ERROR_INVALID_VALUE);
}

static void a_per_thread_form_takes_null_for_the_threads_stream(void) {
    start();
    PFN_cuEventRecord_v7000_ptsz record =
        find("cuEventRecord", 13000, PER_THREAD, CU_GET_PROC_ADDRESS_SUCCESS);
    CUevent event = new_event();
    OK(spin(new_stream(0), MS));
    OK(record(event, NULL));
    OK(cuEventQuery(event));
    OK(record(event, CU_STREAM_LEGACY));
    assert_int_equal(cuEventQuery(event), CUDA_ERROR_NOT_READY);
    assert_int_equal(ledger_number("cuEventRecord"), 2);
    assert_int_equal(ledger_number("cuEventRecord_ptsz"), 2);
}

static void assert_acts_as_11_8(void *driver) {
    PFN_cuDriverGetVersion_v2020 get_version = dlsym(driver, "cuDriverGetVersion");
    PFN_cuGetProcAddress_v11030 get_address = dlsym(driver, "cuGetProcAddress");
    int version;
    void *address;
    OK(get_version(&version));
    assert_int_equal(version, 11080);
    assert_int_equal(get_address("cuFuncGetName", &address, 11080, 0), CUDA_ERROR_NOT_FOUND);
    OK(get_address("cuEventElapsedTime", &address, 11080, 0));
    assert_ptr_equal(address, dlsym(driver, "cuEventElapsedTime"));
}

static void an_older_version_turns_newer_calls_off(void) {
    assert_acts_as_11_8(RTLD_DEFAULT);
    start();
    const char *name;
    assert_int_equal(cuFuncGetName(&name, function_named("plain")), CUDA_ERROR_NOT_SUPPORTED);
}

static void the_old_build_lacks_newer_symbols(void) {
    void *driver = dlopen(getenv("GPUSIM_OLD_DRIVER_PATH"), RTLD_NOW);
    assert_non_null(driver);
    assert_acts_as_11_8(driver);
    assert_null(dlsym(driver, "cuGetProcAddress_v2"));
    assert_null(dlsym(driver, "cuFuncGetName"));
    assert_null(dlsym(driver, "cuEventElapsedTime_v2"));
}

static void hidden_calls_are_not_found(void) {
    assert_null(find("cuCtxGetId", 13000, 0, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND));
    assert_null(find("cuEventRecord", 13000, PER_THREAD, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND));
    assert_non_null(find("cuEventQuery", 13000, 0, CU_GET_PROC_ADDRESS_SUCCESS));
}

static void chosen_calls_fail(void) {
    start();
    CUevent event = new_event();
    for (int call = 1; call <= 4; call++) {
        assert_int_equal(cuEventRecord(event, NULL), call == 2 ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS);
        assert_int_equal(cuEventQuery(event), call >= 3 ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS);
    }
    const char *name;
    OK(cuGetErrorName(CUDA_ERROR_UNKNOWN, &name));
    assert_string_equal(name, "CUDA_ERROR_UNKNOWN");
}

int main(void) {
    const struct sim_case cases[] = {
        CASE(version_and_flags_choose_the_symbol, ""),
        CASE(a_miss_succeeds_with_null, ""),
        CASE(a_per_thread_form_takes_null_for_the_threads_stream, ""),
        CASE(an_older_version_turns_newer_calls_off, "GPUSIM_DRIVER_VERSION=11080"),
        CASE(the_old_build_lacks_newer_symbols, ""),
        CASE(hidden_calls_are_not_found, "GPUSIM_HIDE=cuCtxGetId,cuEventRecord"),
        CASE(chosen_calls_fail, "GPUSIM_FAIL=cuEventRecord:2,cuEventQuery:3+"),
    };
    return RUN_CASES(cases);
}

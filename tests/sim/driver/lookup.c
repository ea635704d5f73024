/* cuGetProcAddress in both its forms. */
#include "driver.h"

#include <string.h>

static bool is_offered(int call) {
    return calls[call].address && (uint64_t)calls[call].since <= settings.driver_version &&
           !settings.hidden[settings.family[call]];
}

static bool has_per_thread_form(const char *name) {
    for (int index = 0; index < CALL_COUNT; index++) {
        if (calls[index].per_thread && strcmp(calls[index].name, name) == 0) {
            return true;
        }
    }
    return false;
}

static CUdriverProcAddressQueryResult find(const char *name, int version, bool per_thread,
                                           void **address) {
    CUdriverProcAddressQueryResult status = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    const struct call *best = NULL;
    per_thread = per_thread && has_per_thread_form(name);
    for (int index = 0; index < CALL_COUNT; index++) {
        const struct call *call = &calls[index];
        if (strcmp(call->name, name) != 0 || !is_offered(index)) {
            continue;
        }
        status = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
        if (call->since <= version && call->per_thread == per_thread &&
            (!best || call->since >= best->since)) {
            best = call;
        }
    }
    *address = best ? best->address : NULL;
    return best ? CU_GET_PROC_ADDRESS_SUCCESS : status;
}

CUresult sim_cuGetProcAddress_v2(const char *name, void **address, int version, cuuint64_t flags,
                                 CUdriverProcAddressQueryResult *status) {
    REQUIRE(name && address && flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    REQUIRE(version <= (int)settings.driver_version);
    CUdriverProcAddressQueryResult found =
        find(name, version, flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, address);
    if (status) {
        *status = found;
    }
    return CUDA_SUCCESS;
}

/* Having no status to set, the first form reports a miss as an error. */
CUresult sim_cuGetProcAddress(const char *name, void **address, int version, cuuint64_t flags) {
    TRY(sim_cuGetProcAddress_v2(name, address, version, flags, NULL));
    return *address ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

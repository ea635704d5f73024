/* Names and descriptions of errors. */
#include "../errors.h"
#include "driver.h"

#define ROW(driver, runtime, text) {driver, #driver, text},

static const struct {
    CUresult error;
    const char *name, *text;
} errors[] = {ERRORS(ROW)};

static CUresult describe(CUresult error, bool by_name, const char **text) {
    REQUIRE(text);
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++) {
        if (errors[i].error == error) {
            *text = by_name ? errors[i].name : errors[i].text;
            return CUDA_SUCCESS;
        }
    }
    *text = NULL;
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult sim_cuGetErrorName(CUresult error, const char **name) {
    return describe(error, true, name);
}

CUresult sim_cuGetErrorString(CUresult error, const char **text) {
    return describe(error, false, text);
}

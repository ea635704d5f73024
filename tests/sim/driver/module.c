/* Modules, libraries, and the functions and kernels in them. An image is never read, so it has
 * whatever name is asked for. */
#include "driver.h"

#include <unistd.h>

struct CUmod_st {
    struct object object;
    CUlibrary library; /* if this is a library's module in one context */
};

struct CUlib_st {
    struct object object;
};

static void clean_function(void *handle) {
    struct function *function = handle;
    struct function **link = &function->symbol->functions;
    while (*link != function) {
        link = &(*link)->next_of_symbol;
    }
    *link = function->next_of_symbol;
    /* So that a caller who kept the pointer reads the wrong name even without a sanitizer. */
    explicit_bzero(function->name, strlen(function->name));
    free(function->name);
}

static struct function *function_get(const void *owner, CUcontext context, struct symbol *symbol) {
    struct function *function = symbol->functions;
    for (; function; function = function->next_of_symbol) {
        if (function->owner == owner && function->object.context == context) {
            return function;
        }
    }
    function = object_new(context ? KIND_FUNCTION : KIND_KERNEL, sizeof *function, context,
                          clean_function);
    function->owner = owner;
    function->symbol = symbol;
    function->next_of_symbol = symbol->functions;
    symbol->functions = function;
    function->name = duplicate(symbol->name);
    function->gpu_ns = settings_kernel_ns(symbol->name);
    function->spins = strstr(symbol->name, "spin");
    function->faults = strstr(symbol->name, "trap");
    return function;
}

static void destroy_owned(enum kind kind, const void *owner) {
    for (struct function *function = NULL; (function = object_next(kind, function));) {
        if (function->owner == owner) {
            object_destroy(function);
        }
    }
}

CUresult function_resolve(CUfunction handle, CUcontext context, struct function **function) {
    *function = (struct function *)handle;
    if (object_is(handle, KIND_KERNEL)) {
        TRY(object_check(handle, KIND_KERNEL));
        *function = function_get((*function)->owner, context, (*function)->symbol);
        return CUDA_SUCCESS;
    }
    TRY(object_check(handle, KIND_FUNCTION));
    if ((*function)->object.context != context) {
        return refuse(CUDA_ERROR_INVALID_HANDLE, "function of another context");
    }
    return CUDA_SUCCESS;
}

CUresult sim_cuModuleLoadData(CUmodule *module, const void *image) {
    REQUIRE(module && image);
    *module = object_new(KIND_MODULE, sizeof **module, context_current(), NULL);
    return CUDA_SUCCESS;
}

CUresult sim_cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned option_count,
                                CUjit_option *options, void **values) {
    REQUIRE(option_count == 0 || (options && values));
    return sim_cuModuleLoadData(module, image);
}

CUresult sim_cuModuleLoadFatBinary(CUmodule *module, const void *image) {
    return sim_cuModuleLoadData(module, image);
}

CUresult sim_cuModuleLoad(CUmodule *module, const char *path) {
    REQUIRE(path);
    return access(path, R_OK) == 0 ? sim_cuModuleLoadData(module, path) : CUDA_ERROR_FILE_NOT_FOUND;
}

CUresult sim_cuModuleUnload(CUmodule module) {
    TRY(object_check(module, KIND_MODULE));
    if (module->library) {
        return refuse(CUDA_ERROR_NOT_PERMITTED, "module of a library");
    }
    destroy_owned(KIND_FUNCTION, module);
    object_destroy(module);
    return CUDA_SUCCESS;
}

CUresult sim_cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    REQUIRE(function && name);
    TRY(object_check(module, KIND_MODULE));
    const void *owner = module->library ? (void *)module->library : (void *)module;
    *function = (CUfunction)function_get(owner, module->object.context, ledger_symbol(name));
    return CUDA_SUCCESS;
}

/* Kernels don't run, so their attributes change nothing. */
CUresult sim_cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
    (void)value;
    REQUIRE(attribute < CU_FUNC_ATTRIBUTE_MAX);
    return object_check(function, object_is(function, KIND_KERNEL) ? KIND_KERNEL : KIND_FUNCTION);
}

CUresult sim_cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *jit_options,
                               void **jit_values, unsigned jit_count, CUlibraryOption *options,
                               void **values, unsigned count) {
    REQUIRE(library && image);
    REQUIRE(jit_count == 0 || (jit_options && jit_values));
    REQUIRE(count == 0 || (options && values));
    *library = object_new(KIND_LIBRARY, sizeof **library, NULL, NULL);
    return CUDA_SUCCESS;
}

CUresult sim_cuLibraryUnload(CUlibrary library) {
    TRY(object_check(library, KIND_LIBRARY));
    destroy_owned(KIND_FUNCTION, library);
    destroy_owned(KIND_KERNEL, library);
    for (CUmodule module = NULL; (module = object_next(KIND_MODULE, module));) {
        if (module->library == library) {
            object_destroy(module);
        }
    }
    object_destroy(library);
    return CUDA_SUCCESS;
}

CUresult sim_cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name) {
    REQUIRE(kernel && name);
    TRY(object_check(library, KIND_LIBRARY));
    *kernel = (CUkernel)function_get(library, NULL, ledger_symbol(name));
    return CUDA_SUCCESS;
}

CUresult sim_cuLibraryGetModule(CUmodule *module, CUlibrary library) {
    REQUIRE(module);
    TRY(object_check(library, KIND_LIBRARY));
    for (*module = NULL; (*module = object_next(KIND_MODULE, *module));) {
        if ((*module)->library == library && (*module)->object.context == context_current()) {
            return CUDA_SUCCESS;
        }
    }
    *module = object_new(KIND_MODULE, sizeof **module, context_current(), NULL);
    (*module)->library = library;
    return CUDA_SUCCESS;
}

CUresult sim_cuKernelGetFunction(CUfunction *function, CUkernel kernel) {
    REQUIRE(function);
    TRY(object_check(kernel, KIND_KERNEL));
    const struct function *found = (const struct function *)kernel;
    *function = (CUfunction)function_get(found->owner, context_current(), found->symbol);
    return CUDA_SUCCESS;
}

/* A launch takes either kind of handle, and asking is the only way to tell them apart, so the wrong
 * kind is an error but no misuse. */
static CUresult name_of(const char **name, const void *handle, enum kind kind) {
    REQUIRE(name);
    if (!object_is(handle, kind)) {
        return CUDA_ERROR_INVALID_HANDLE;
    }
    REQUIRE(object_check(handle, kind) == CUDA_SUCCESS);
    *name = ((const struct function *)handle)->name;
    return CUDA_SUCCESS;
}

CUresult sim_cuFuncGetName(const char **name, CUfunction function) {
    return name_of(name, function, KIND_FUNCTION);
}

CUresult sim_cuKernelGetName(const char **name, CUkernel kernel) {
    return name_of(name, kernel, KIND_KERNEL);
}

/* Programs in which what matters comes after a crowd of names, or shares its name. */
#include "scenario.h"

static CUfunction function_in(const char *image, const char *name) {
    CUmodule module;
    CUfunction kernel;
    CHECK(cuModuleLoadData(&module, image));
    CHECK(cuModuleGetFunction(&kernel, module, name));
    return kernel;
}

static void work_in(const char *region, CUfunction kernel, uint64_t ns) {
    gputime_begin(region);
    spin(kernel, NULL, ns);
    CHECK(cuCtxSynchronize());
    gputime_end();
}

/* Without a digit. Valid until the next call. */
static const char *word(const char *stem, uint64_t number) {
    static char name[64];
    char *end = name + sprintf(name, "%s", stem);
    for (int i = 0; i < 4; i++, number /= 20) {
        *end++ = (char)('g' + number % 20);
    }
    *end = '\0';
    return name;
}

SCENARIO(numbered_regions) {
    use_device(0);
    CUfunction kernel = spin_kernel("spin");
    for (unsigned i = 0; i < 10000; i++) {
        char name[64];
        sprintf(name, "batch id=%08x-9 tokens=%u", i * 2654435761U & ~0xfU, i);
        gputime_begin(name);
        work_in("forward", kernel, MS);
        gputime_end();
    }
    work_in("shutdown", kernel, SECOND);
}

/* Each of the crowd is used TIMES. */
SCENARIO(late) {
    use_device(0);
    for (uint64_t i = 0; i < 12000; i++) {
        CUfunction kernel = function_in("", word("spin_", i));
        for (uint64_t j = 0; j < argument(0, 1); j++) {
            work_in(word("tune_", i), kernel, US);
        }
    }
    CUfunction kernel = function_in("", "spin_heavy");
    for (int i = 0; i < 200; i++) {
        work_in("serve", kernel, 10 * MS);
    }
}

/* A crowd of numbered kernels and regions, each tuned three times, and then work that runs once. */
SCENARIO(once) {
    use_device(0);
    for (unsigned i = 0; i < 10000; i++) {
        char name[32];
        sprintf(name, "spin_tune_%u", i);
        CUfunction kernel = function_in("", name);
        for (int j = 0; j < 3; j++) {
            work_in(name, kernel, US);
        }
    }
    work_in("stage 2", function_in("", "spin_flush_64"), SECOND);
}

/* Two functions with one name, of which the first is also loaded a second time. */
SCENARIO(twins) {
    use_device(0);
    spin(function_in("add", text_argument(0)), NULL, MS);
    spin(function_in("multiply", text_argument(0)), NULL, 10 * MS);
    spin(function_in("add", text_argument(0)), NULL, MS);
    CHECK(cuCtxSynchronize());
}

/* The same through libraries, from fat binaries. */
SCENARIO(fat_twins) {
    use_device(0);
    for (uint64_t i = 1; i <= 2; i++) {
        const uint64_t fat_binary[] = {0x00100001ba55ed50, 8 * i, 0, 0};
        CUlibrary library;
        CUkernel kernel;
        CUfunction function;
        CHECK(cuLibraryLoadData(&library, fat_binary, NULL, NULL, 0, NULL, NULL, 0));
        CHECK(cuLibraryGetKernel(&kernel, library, text_argument(0)));
        CHECK(cuKernelGetFunction(&function, kernel));
        spin((CUfunction)kernel, NULL, i * MS);
        spin(function, NULL, i * MS);
    }
    CHECK(cuCtxSynchronize());
}

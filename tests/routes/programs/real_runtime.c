/* Calls NVIDIA's own runtime, which gets no further on the simulator than its look-ups. Prints its
 * errors, and then for each argument NAME:VERSION:FLAGS who owns the function that the runtime
 * was given, which it shows by finding the pointer among the runtime's variables. */
#include "expect.h"

#include <cuda_runtime_api.h>
#include <link.h>
#include <stdint.h>

static int holds(struct dl_phdr_info *object, size_t size, void *function) {
    (void)size;
    int is_runtime = 0;
    int found = 0;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD) {
            is_runtime |= (uintptr_t)cudaGetLastError - start < segment->p_memsz;
        }
    }
    for (size_t i = 0; is_runtime && i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        void **words = (void **)((object->dlpi_addr + segment->p_vaddr) & ~(uintptr_t)7);
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W)) {
            for (size_t j = 0; j < segment->p_memsz / sizeof *words; j++) {
                found |= words[j] == function;
            }
        }
    }
    return found;
}

static void show_look_up(char *request) {
    int (*get)(const char *, void **, int, uint64_t, int *) =
        dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2");
    const char *name = strsep(&request, ":");
    int version = (int)strtol(request, &request, 10);
    void *function = NULL;
    CHECK(get(name, &function, version, strtoul(request + 1, NULL, 10), NULL));
    printf("%s\n", dl_iterate_phdr(holds, function) ? owner_of(function) : "not held");
}

#define SHOW(call) printf("%s: %s\n", #call, cudaGetErrorName(call))

int main(int argc, char **argv) {
    dim3 one = {1, 1, 1};
    int count = 0;
    void *memory = NULL;
    SHOW(cudaGetDeviceCount(&count));
    SHOW(cudaMalloc(&memory, 1));
    SHOW(cudaLaunchKernel(main, one, one, NULL, 0, NULL));
    SHOW(cudaPeekAtLastError());
    SHOW(cudaGraphLaunch(NULL, NULL));
    SHOW(cudaStreamSynchronize(NULL));
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaGetLastError());
    SHOW(cudaGetLastError());
    for (int i = 1; i < argc; i++) {
        show_look_up(argv[i]);
    }
    return 0;
}

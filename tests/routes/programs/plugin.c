/* A library with names that only look like CUDA's, which it finds in its own scope. */
#include "expect.h"

#define NAMES(X) \
    X(cudnnCreate) X(curl_easy_init) X(cuLaunchKernelHelper) X(cuLaunchKerne) X(__cudaLaunch) X(own)

#define DEFINE(name) \
    void name(void) {}
NAMES(DEFINE)

void find_own_names(void) {
#define FIND(name) printf("%s\n", owner_of(dlsym(RTLD_DEFAULT, #name)));
    NAMES(FIND)
}

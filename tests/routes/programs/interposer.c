/* Another preloaded library, which finds what it hides with RTLD_NEXT. */
#include "expect.h"

/* One name for each way through our dlsym: by its first letter, by its first two, and by all. */
void find_next_names(void) {
    static const char *const names[] = {"open", "creat", "cuserid", "find_next_names"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        printf("%s\n", owner_of(dlsym(RTLD_NEXT, names[i])));
    }
}

static int pass_on(const char *name, const char *path, int flags) {
    int (*next)(const char *, int, int) = dlsym(RTLD_NEXT, name);
    return next(path, flags, 0666);
}

int open(const char *path, int flags) {
    return pass_on("open", path, flags);
}

int creat(const char *path, int mode) {
    return pass_on("creat", path, mode);
}

char *cuserid(char *s) {
    char *(*next)(char *) = dlsym(RTLD_NEXT, "cuserid");
    return next(s);
}

int cudaDeviceSynchronize(void) {
    int (*next)(void) = dlsym(RTLD_NEXT, "cudaDeviceSynchronize");
    puts("interposed");
    return next();
}

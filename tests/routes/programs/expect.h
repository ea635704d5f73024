/* For programs that can't use scenario.h, which links the driver. */
#ifndef EXPECT_H
#define EXPECT_H

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MS UINT64_C(1000000)

#define EXPECT(condition)                                                   \
    do {                                                                    \
        if (!(condition)) {                                                 \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
            exit(70);                                                       \
        }                                                                   \
    } while (0)
#define CHECK(call) EXPECT((call) == 0)

static inline int is(const char *text, const char *word) {
    return strcmp(text, word) == 0;
}

/* The file that holds an address, without its folder. */
static inline const char *owner_of(const void *address) {
    Dl_info info;
    if (!address || !dladdr(address, &info)) {
        return "NULL";
    }
    const char *slash = strrchr(info.dli_fname, '/');
    return slash ? slash + 1 : info.dli_fname;
}

#endif

/* A scenario prints "name value" lines, and its test holds the right values. */
#ifndef TIMERS_REPORT_H
#define TIMERS_REPORT_H

#include "scenario.h"
#include <dlfcn.h>

static inline void say(const char *name, double value) {
    printf("%s %.17g\n", name, value);
}

/* With the library opened in this way, as Python opens it, no CUDA call is intercepted. */
__attribute__((constructor)) static void open_library_late(void) {
    const char *path = getenv("OPEN_LATE");
    CHECK(path && !dlopen(path, RTLD_NOW | RTLD_GLOBAL));
}

#endif

/* The libc functions that our exports of the same names stand in front of. */
#ifndef INTERPOSE_LIBC_NEXT_H
#define INTERPOSE_LIBC_NEXT_H

#include "base/counter.h"
#include "base/symbols.h"
#include "interpose/entry.h"
#include <dlfcn.h>

/* Defines next_NAME(), which returns the function. It is found at load, since many are called from
 * signal handlers and after vfork; or at its first call, if another constructor makes that. */
#define DECLARE_NEXT(name, result, ...)                               \
    EARLY static result (*next_##name(void))(__VA_ARGS__) {           \
        static void *known;                                           \
        void *found = __atomic_load_n(&known, __ATOMIC_RELAXED);      \
        if (UNLIKELY(!found)) {                                       \
            found = symbols_find_next(#name);                         \
            __atomic_store_n(&known, found, __ATOMIC_RELAXED);        \
        }                                                             \
        return (result(*)(__VA_ARGS__))found;                         \
    }                                                                 \
    __attribute__((constructor)) static void find_next_##name(void) { \
        next_##name();                                                \
        dlerror();                                                    \
    }

#endif

#include "base/symbols.h"

#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__x86_64__)
#define DLSYM_VERSION "GLIBC_2.2.5"
#elif defined(__aarch64__)
#define DLSYM_VERSION "GLIBC_2.17"
#else
#error "gputime supports x86-64 and aarch64"
#endif

/* The linker defines both. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char _etext[] __attribute__((visibility("hidden")));

EARLY dlsym_function symbols_real_dlsym(void) {
    static dlsym_function cached;
    dlsym_function real = __atomic_load_n(&cached, __ATOMIC_RELAXED);
    if (!real) {
        real = (dlsym_function)dlvsym(RTLD_NEXT, "dlsym", DLSYM_VERSION);
        __atomic_store_n(&cached, real, __ATOMIC_RELAXED);
    }
    return real;
}

bool symbols_is_ours(const void *address) {
    return (uintptr_t)address >= (uintptr_t)__ehdr_start && (uintptr_t)address < (uintptr_t)_etext;
}

void *symbols_find(void *handle, const char *name) {
    void *found = symbols_real_dlsym()(handle, name);
    dlerror();
    return symbols_is_ours(found) ? NULL : found;
}

EARLY void *symbols_find_next(const char *name) {
    void *found = symbols_real_dlsym()(RTLD_NEXT, name);
    __asm__ volatile("" : "+r"(found)); /* a tail call would change who is asking */
    return found;
}

void *symbols_open_loaded(const char *file) {
    void *handle = dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
    dlerror();
    return handle;
}

void *symbols_open_owner(const void *address) {
    Dl_info owner;
    return dladdr(address, &owner) ? symbols_open_loaded(owner.dli_fname) : NULL;
}

/* A name that sanitizers, which come before us and pass calls on, leave alone. */
bool symbols_ahead_of_libc(void) {
    void *program = symbols_open_loaded(NULL);
    bool ahead = program && symbols_is_ours(symbols_real_dlsym()(program, "siginterrupt"));
    dlerror();
    return ahead;
}

/* The C half of our dlsym. The exported half is in assembly: glibc takes the scope of RTLD_NEXT and
 * RTLD_DEFAULT from the return address, so a name that isn't ours must reach it by a jump. */
#include "interpose/dlsym.h"

#include "base/symbols.h"
#include "interpose/binding.h"
#include "interpose/look_up.h"
#include "process/life.h"
#include <dlfcn.h>
#include <errno.h>
#include <string.h>

/* The next in the chain: libc's, or that of another preloaded library, such as one that shares a
 * GPU between jobs. */
static dlsym_function next_dlsym;

/* A definition that precedes ours is the program's own choice; ours stands for what it hides. */
static void *find_real(dlsym_function next, void *handle, const char *symbol, const void *caller) {
    void *found = next(handle, symbol);
    if (!symbols_is_ours(found) && (found || (handle != RTLD_DEFAULT && handle != RTLD_NEXT))) {
        return found;
    }
    found = binding_in_scope(symbol, handle == RTLD_DEFAULT ? caller : NULL);
    /* Fails again, this time leaving a text for dlerror. */
    return found ? found : symbols_find_next(symbol);
}

__attribute__((noinline)) static struct dlsym_route
route_ours(dlsym_function next, void *handle, const char *symbol, const void *caller) {
    const struct entry *entry = look_up_symbol(symbol);
    /* From after us, RTLD_NEXT can't find us. */
    if (!entry || (handle == RTLD_NEXT && !binding_precedes_us(caller))) {
        return (struct dlsym_route){.next = next};
    }
    int saved_errno = errno;
    bool enabled = life_enabled();
    void *real = find_real(next, handle, symbol, caller);
    errno = saved_errno;
    /* From before us, libc finds ours, or that of a library between the caller and us. */
    if (real && handle == RTLD_NEXT && next == symbols_real_dlsym()) {
        return (struct dlsym_route){.next = next};
    }
    return (struct dlsym_route){.answer = real && enabled ? look_up_wrapper(entry, real) : real};
}

/* A foreign function interface, such as ctypes, asks libc itself for these, and would then see our
 * handlers or redirect stderr unseen. A library that comes after us and wraps them too must still
 * get libc's, or it would call itself through us. */
__attribute__((noinline)) static struct dlsym_route route_libcs(dlsym_function next, void *handle,
                                                                const char *symbol) {
    static const char *const names[] = {"sigaction",   "signal",  "siginterrupt", "sigset",
                                        "sysv_signal", "ssignal", "dup2",         "dup3"};
    for (size_t i = 0; i < LENGTH(names); i++) {
        if (strcmp(symbol, names[i]) == 0 && life_enabled()) {
            void *behind_ours = symbols_find_next(symbol);
            void *found = next(handle, symbol);
            return (struct dlsym_route){.answer = found && found == behind_ours
                                                      ? symbols_real_dlsym()(RTLD_DEFAULT, symbol)
                                                      : found};
        }
    }
    return (struct dlsym_route){.next = next};
}

EARLY static inline bool may_be_libcs(const void *handle, const char *symbol) {
    return (symbol[0] == 's' || symbol[0] == 'd') && handle != RTLD_NEXT && handle != RTLD_DEFAULT;
}

EARLY static inline bool may_be_ours(const char *symbol) {
    const char *rest = symbol[0] == '_' && symbol[1] == '_' ? symbol + 2 : symbol;
    return rest[0] == 'c' && rest[1] == 'u';
}

EARLY __attribute__((noinline)) static struct dlsym_route
route_slowly(void *handle, const char *symbol, const void *caller) {
    dlsym_function next = __atomic_load_n(&next_dlsym, __ATOMIC_RELAXED);
    if (!next) {
        next = (dlsym_function)symbols_find_next("dlsym");
        __atomic_store_n(&next_dlsym, next, __ATOMIC_RELAXED);
    }
    if (atomic_load_explicit(&binding_epoch, memory_order_relaxed) % 2) {
        atomic_fetch_add_explicit(&binding_epoch, 1, memory_order_relaxed);
    }
    if (may_be_libcs(handle, symbol)) {
        return route_libcs(next, handle, symbol);
    }
    return may_be_ours(symbol) ? route_ours(next, handle, symbol, caller)
                               : (struct dlsym_route){.next = next};
}

/* Up to the test of the name, this may run before any constructor, a sanitizer's included. */
EARLY struct dlsym_route dlsym_route(void *handle, const char *symbol, const void *caller) {
    dlsym_function next = __atomic_load_n(&next_dlsym, __ATOMIC_RELAXED);
    if (UNLIKELY(!next || atomic_load_explicit(&binding_epoch, memory_order_relaxed) % 2 ||
                 may_be_ours(symbol) || may_be_libcs(handle, symbol))) {
        return route_slowly(handle, symbol, caller);
    }
    return (struct dlsym_route){.next = next};
}

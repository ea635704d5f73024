/* The C half of our dlsym. The exported half is in assembly: glibc takes the scope of RTLD_NEXT and
 * RTLD_DEFAULT from the return address, so a name that isn't ours must reach it by a jump. */
#include "interpose/dlsym.h"

#include "base/symbols.h"
#include "interpose/binding.h"
#include "interpose/look_up.h"
#include "process/life.h"
#include <dlfcn.h>
#include <errno.h>

/* A definition that precedes ours is the program's own choice; ours stands for what it hides. */
static void *find_real(void *handle, const char *symbol, const void *caller) {
    void *found = handle == RTLD_NEXT ? NULL : symbols_real_dlsym()(handle, symbol);
    if (handle != RTLD_NEXT && !symbols_is_ours(found) && (found || handle != RTLD_DEFAULT)) {
        return found;
    }
    found = binding_in_scope(symbol, handle == RTLD_DEFAULT ? caller : NULL);
    if (!found) {
        /* Fails again, this time leaving a text for dlerror. */
        found = symbols_real_dlsym()(RTLD_NEXT, symbol);
        __asm__ volatile("" : "+r"(found)); /* a tail call would change who is asking */
    }
    return found;
}

__attribute__((noinline)) static struct dlsym_route route_ours(void *handle, const char *symbol,
                                                               const void *caller) {
    const struct entry *entry = look_up_symbol(symbol);
    if (!entry) {
        return (struct dlsym_route){.next = symbols_real_dlsym()};
    }
    /* From after us RTLD_NEXT can't find us; from before us it finds ours if there is a real one.
     */
    if (handle == RTLD_NEXT && !binding_precedes_us(caller)) {
        return (struct dlsym_route){.next = symbols_real_dlsym()};
    }
    int saved_errno = errno;
    bool enabled = life_enabled();
    void *real = find_real(handle, symbol, caller);
    errno = saved_errno;
    if (real && handle == RTLD_NEXT) {
        return (struct dlsym_route){.next = symbols_real_dlsym()};
    }
    return (struct dlsym_route){.answer = real && enabled ? look_up_wrapper(entry, real) : real};
}

static dlsym_function next_dlsym;

#define EARLY __attribute__((no_sanitize("address", "thread", "undefined")))

EARLY static inline bool may_be_ours(const char *symbol) {
    const char *rest = symbol[0] == '_' && symbol[1] == '_' ? symbol + 2 : symbol;
    return rest[0] == 'c' && rest[1] == 'u';
}

EARLY __attribute__((noinline)) static struct dlsym_route
route_slowly(void *handle, const char *symbol, const void *caller) {
    dlsym_function next = symbols_real_dlsym();
    __atomic_store_n(&next_dlsym, next, __ATOMIC_RELAXED);
    if (atomic_load_explicit(&binding_epoch, memory_order_relaxed) % 2) {
        atomic_fetch_add_explicit(&binding_epoch, 1, memory_order_relaxed);
    }
    return may_be_ours(symbol) ? route_ours(handle, symbol, caller)
                               : (struct dlsym_route){.next = next};
}

/* Up to the test of the name, this may run before any constructor, a sanitizer's included. */
EARLY struct dlsym_route dlsym_route(void *handle, const char *symbol, const void *caller) {
    dlsym_function next = __atomic_load_n(&next_dlsym, __ATOMIC_RELAXED);
    if (UNLIKELY(!next || atomic_load_explicit(&binding_epoch, memory_order_relaxed) % 2 ||
                 may_be_ours(symbol))) {
        return route_slowly(handle, symbol, caller);
    }
    return (struct dlsym_route){.next = next};
}

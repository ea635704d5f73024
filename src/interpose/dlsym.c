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

/* Up to the test of the name, this may run before any constructor, a sanitizer's included. */
__attribute__((no_sanitize("address", "thread", "undefined"))) struct dlsym_route
dlsym_route(void *handle, const char *symbol, const void *caller) {
    dlsym_function next = symbols_real_dlsym();
    atomic_fetch_add_explicit(&binding_epoch, 1, memory_order_relaxed);
    const char *rest = symbol[0] == '_' && symbol[1] == '_' ? symbol + 2 : symbol;
    if (rest[0] != 'c' || rest[1] != 'u') {
        return (struct dlsym_route){.next = next};
    }
    return route_ours(handle, symbol, caller);
}

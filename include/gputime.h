/* gputime's markers: they name the regions of a program. SPDX-License-Identifier: MIT
 *
 *   gputime_begin("forward");  opens a region on this thread; the name is copied
 *   gputime_end();             closes this thread's innermost region
 *   GPUTIME_SCOPE("forward");  a region that ends with the enclosing block
 *   gputime_step();            one iteration ends and the next begins
 *
 * No link flag is needed. Unless libgputime.so is in the process, every marker does nothing. */
#ifndef GPUTIME_H
#define GPUTIME_H

#include <errno.h>

#ifdef __cplusplus
#define GPUTIME_NULL_ nullptr
#if __cplusplus < 201103L
#undef GPUTIME_NULL_
#define GPUTIME_NULL_ 0
#endif
extern "C" {
#else
#define GPUTIME_NULL_ ((void *)0)
#endif

/* Names that end in an underscore are private.
 *
 * The markers are found with dlsym because a weak reference to them would be fixed at zero when a
 * non-PIE program is linked. dlsym itself is weak so that glibc before 2.34 needs no -ldl. */
static void *gputime_dlsym_(void *, const char *) __attribute__((weakref("dlsym")));
static char *gputime_dlerror_(void) __attribute__((weakref("dlerror")));

union gputime_entry_ {
    void *address;
    void (*plain)(void);
    void (*named)(const char *);
};

/* A cache that holds its own address means that the library is absent. */
static __attribute__((noinline, cold, unused)) void *gputime_look_up_(void **cache,
                                                                      const char *symbol) {
    int saved_errno = errno;
    void *found = gputime_dlsym_ ? gputime_dlsym_(GPUTIME_NULL_, symbol) : GPUTIME_NULL_;
    if (!found) {
        found = cache;
        if (gputime_dlerror_) {
            gputime_dlerror_();
        }
    }
    __atomic_store_n(cache, found, __ATOMIC_RELAXED);
    errno = saved_errno;
    return found;
}

static __inline__ __attribute__((unused)) int gputime_find_(void **cache, const char *symbol,
                                                            union gputime_entry_ *entry) {
    entry->address = __atomic_load_n(cache, __ATOMIC_RELAXED);
    if (__builtin_expect(!entry->address, 0)) {
        entry->address = gputime_look_up_(cache, symbol);
    }
    return entry->address != cache;
}

static __inline__ __attribute__((unused)) void gputime_begin(const char *name) {
    static void *cache;
    union gputime_entry_ entry;
    if (gputime_find_(&cache, "gputime_begin", &entry)) {
        entry.named(name);
    }
}

static __inline__ __attribute__((unused)) void gputime_end(void) {
    static void *cache;
    union gputime_entry_ entry;
    if (gputime_find_(&cache, "gputime_end", &entry)) {
        entry.plain();
    }
}

/* The first call begins step 1. The thread that calls this is the main thread. */
static __inline__ __attribute__((unused)) void gputime_step(void) {
    static void *cache;
    union gputime_entry_ entry;
    if (gputime_find_(&cache, "gputime_step", &entry)) {
        entry.plain();
    }
}

static __inline__ __attribute__((unused)) void gputime_scope_end_(const char *scope) {
    (void)scope;
    gputime_end();
}

#ifdef __cplusplus
}
#endif

#define GPUTIME_PASTE_(a, b) a##b
#define GPUTIME_JOIN_(a, b) GPUTIME_PASTE_(a, b)
#define GPUTIME_SCOPE(name)                               \
    const char GPUTIME_JOIN_(gputime_scope_, __COUNTER__) \
        __attribute__((cleanup(gputime_scope_end_), unused)) = (gputime_begin(name), 0)

#endif

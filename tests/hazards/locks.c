/* A program that is signalled while it holds the locks that a careless handler would take. */
#include "hazards.h"

#include <link.h>

static atomic_bool frozen;

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t nmemb, size_t size);

static void wait_if_frozen(void) {
    while (frozen) {
        pause();
    }
}

void *malloc(size_t size) {
    wait_if_frozen();
    return __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size) {
    wait_if_frozen();
    return __libc_calloc(nmemb, size);
}
#endif

static int hold(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)object;
    (void)size;
    (void)unused;
    flockfile(stdout);
    flockfile(stderr);
    frozen = true;
    say_ready();
    await_test();
    return 1;
}

static void *hold_every_lock(void *unused) {
    dl_iterate_phdr(hold, NULL);
    return unused;
}

/* The C++ name makes the collector want the dynamic linker and malloc. */
SCENARIO(held) {
    use_device(0);
    spin_times(spin_kernel("_Z4spinm"), NULL, 3, MS);
    CHECK(cuCtxSynchronize());
    CHECK(pthread_join(start_thread(hold_every_lock, NULL), NULL));
}

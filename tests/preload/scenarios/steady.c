/* Counts the library's locks, allocations and system calls on a thread that launches. */
#include "scenario.h"
#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static __thread bool watching;
static long slow_calls;

static void note_caller(const void *address) {
    Dl_info caller;
    if (watching) {
        watching = false;
        slow_calls += dladdr(address, &caller) && strstr(caller.dli_fname, "libgputime");
        watching = true;
    }
}

#define NEXT(name) \
    (note_caller(__builtin_return_address(0)), (__typeof__(name) *)dlsym(RTLD_NEXT, #name))

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int pthread_mutex_lock(pthread_mutex_t *mutex) {
    return NEXT(pthread_mutex_lock)(mutex);
}

/* All of the library's memory comes from here. */
void *mmap(void *address, size_t bytes, int access, int flags, int fd, off_t offset) {
    return NEXT(mmap)(address, bytes, access, flags, fd, offset);
}

long syscall(long number, ...) {
    long words[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++) {
        words[i] = va_arg(list, long);
    }
    va_end(list);
    return NEXT(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* Argument: rounds of 1,000 launches. Prints each round's slow calls. Printing the report between
 * rounds waits for the collector, so every round finds the same pool of events. */
SCENARIO(rounds) {
    use_device(0);
    CUfunction kernels[] = {spin_kernel("spin_even"), spin_kernel("spin_odd")};
    CUstream streams[] = {NULL, new_stream()};
    for (uint64_t round = 0; round < argument(0, 4); round++) {
        watching = true;
        for (uint64_t i = 0; i < (round ? 1000 : 2000); i++) {
            GPUTIME_SCOPE(i % 3 ? "forward" : "backward");
            spin(kernels[i % 2], streams[i % 5 == 0], US);
        }
        watching = false;
        CHECK(cuCtxSynchronize());
        gputime_print();
        printf("%ld\n", slow_calls);
        slow_calls = 0;
    }
}

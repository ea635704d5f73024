/* An allocator that calls dlsym before any constructor has run, as jemalloc and the sanitizers do.
 * Prints the owner of each answer, and how often those calls came back to allocate. */
#include "expect.h"

#include <stdbool.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t nmemb, size_t size);

static bool looking_up;
static int allocations;
static void *answers[3];

__attribute__((visibility("default"))) void *malloc(size_t size) {
    allocations += looking_up;
    return __libc_malloc(size);
}

__attribute__((visibility("default"))) void *calloc(size_t nmemb, size_t size) {
    allocations += looking_up;
    return __libc_calloc(nmemb, size);
}

static void look_up_early(void) {
    looking_up = true;
    answers[0] = dlsym(RTLD_NEXT, "malloc");
    answers[1] = dlsym(RTLD_NEXT, "calloc");
    answers[2] = dlsym(RTLD_NEXT, "cuserid");
    looking_up = false;
}

__attribute__((section(".preinit_array"), used)) static void (*const early)(void) = look_up_early;

int main(void) {
    printf("%s %s %s, %d allocations\n", owner_of(answers[0]), owner_of(answers[1]),
           owner_of(answers[2]), allocations);
    return 0;
}

#include "collect/demangle.h"

#include "base/hooks.h"
#include "base/symbols.h"
#include "state/kernel.h"
#include <dlfcn.h>
#include <stdlib.h>

typedef char *(*demangler)(const char *symbol, char *buffer, size_t *length, int *status);

static struct arena memory = {.quota_bytes = 3 * MIB};
static demangler demangle;
static uint32_t kernels_seen;

static void find_demangler(bool may_load) {
    static const char *const libraries[] = {"libstdc++.so.6", "libc++abi.so.1"};
    demangle = (demangler)symbols_find(RTLD_DEFAULT, "__cxa_demangle");
    for (size_t i = 0; !demangle && i < LENGTH(libraries); i++) {
        void *library =
            may_load ? dlopen(libraries[i], RTLD_LAZY) : symbols_open_loaded(libraries[i]);
        demangle = library ? (demangler)symbols_find(library, "__cxa_demangle") : NULL;
    }
}

static const char *readable_name(const char *symbol) {
    int status = 0;
    char *name = demangle(symbol, NULL, NULL, &status);
    const char *copy =
        name ? arena_copy_text(&memory, name, strnlen(name, KERNEL_NAME_LIMIT)) : NULL;
    free(name);
    return copy ? copy : symbol;
}

void demangle_new_kernels(bool may_load) {
    uint32_t count = LOAD(kernels.ids_used);
    if (count == kernels_seen && !may_load) {
        return;
    }
    kernels_seen = count;
    bool searched = demangle;
    for (uint32_t id = 0; id < count; id++) {
        struct kernel *kernel = table_at(&kernels, id);
        if (!kernel || LOAD(kernel->name) || strncmp(kernel->key.text, "_Z", 2) != 0) {
            continue;
        }
        if (!searched) {
            find_demangler(may_load);
            searched = true;
        }
        if (demangle) {
            STORE(kernel->name, readable_name(kernel->key.text));
        }
    }
}

static void reset_after_fork(void) {
    arena_release(&memory);
    kernels_seen = 0;
}
AFTER_FORK(reset_after_fork);

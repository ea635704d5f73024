/* The ELF objects in this process. Any thread. An object's fields last while it stays loaded. */
#ifndef INTERPOSE_OBJECTS_H
#define INTERPOSE_OBJECTS_H

#include <link.h>
#include <stdbool.h>

struct object {
    const char *file; /* empty for the program itself */
    size_t position;  /* in order of loading */
    uintptr_t start;
    uintptr_t size;
    uintptr_t bias;
    const ElfW(Dyn) * dynamic;
};

bool object_holding(const void *address, struct object *object);
bool object_at(size_t position, struct object *object);

/* Changes whenever a library is unloaded; never 0. */
uint64_t objects_generation(void);

/* Whether it imports or defines the symbol. */
bool object_mentions(const struct object *object, const char *symbol);

/* The symbol version of the runtime that it was linked with, such as "libcudart.so.13", or NULL. */
const char *object_runtime_version(const struct object *object);
bool object_defines_runtime_version(const struct object *object);

#endif

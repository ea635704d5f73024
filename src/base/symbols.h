/* The dynamic linker, without going through this library's own dlsym. */
#ifndef BASE_SYMBOLS_H
#define BASE_SYMBOLS_H

#include <stdbool.h>

/* For code that a sanitizer may call while it is not yet ready for instrumented code. */
#define EARLY __attribute__((no_sanitize("address", "thread", "undefined")))

typedef void *(*dlsym_function)(void *handle, const char *name);

/* libc's dlsym, past any other library's. Works before any constructor has run, and allocates
 * nothing. */
dlsym_function symbols_real_dlsym(void);

/* The definition after ours. It too works before any constructor. */
void *symbols_find_next(const char *name);

/* The rest leave no dlerror behind. This one never yields one of our own exports. */
void *symbols_find(void *handle, const char *name);

/* A handle on a library that is already loaded, else NULL. It stays loaded until dlclose. */
void *symbols_open_loaded(const char *file);
void *symbols_open_owner(const void *address);

bool symbols_is_ours(const void *address);

/* Whether the program's calls of libc come through our exports: not if the library was opened with
 * dlopen. */
bool symbols_ahead_of_libc(void);

#endif

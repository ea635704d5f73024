/* A worker may give itself a rank at any time. Only the thread that does so can read the
 * environment safely, so this is where it is read. */
#include "interpose/libc_next.h"
#include "process/identity.h"
#include <stdlib.h>

DECLARE_NEXT(setenv, int, const char *, const char *, int)
DECLARE_NEXT(putenv, int, char *)

EXPORTED int setenv(const char *name, const char *value, int replace) {
    int result = next_setenv()(name, value, replace);
    if (result == 0) {
        identity_variable_set(name);
    }
    return result;
}

EXPORTED int putenv(char *string) {
    int result = next_putenv()(string);
    if (result == 0) {
        identity_variable_set(string);
    }
    return result;
}

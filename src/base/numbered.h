/* Names that differ only in their numbers, such as "request 17" and "request 18". */
#ifndef BASE_NUMBERED_H
#define BASE_NUMBERED_H

#include <stdbool.h>
#include <stddef.h>

bool name_has_number(const char *name, size_t length);

/* Writes the name with a * for each number, decimal or hexadecimal, and returns the new length.
 * `pattern` needs room for length + 1 bytes. */
size_t name_pattern(char *pattern, const char *name, size_t length);

#endif

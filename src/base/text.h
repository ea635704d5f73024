/* Users' text made fit to show: UTF-8, terminal columns and escapes, whatever the locale. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TEXT_INVALID UINT32_MAX
/* Room for `columns` of displayed text. */
#define TEXT_BYTES(columns) ((columns)*8 + 8)

/* Reads one character and moves past it. A byte that isn't UTF-8 gives TEXT_INVALID. */
uint32_t text_next(const char **text);

/* Controls, and the invisible characters that reorder or break a line. */
bool text_is_control(uint32_t code);

/* The length of the longest start of `text` that has at most `limit` bytes and whole characters. */
size_t text_clip(const char *text, size_t limit);

/* The columns that `text` takes once escaped. */
size_t text_columns(const char *text);

/* Writes `text` with controls and invalid bytes escaped, in at most `columns` (4 or more) columns.
 * What doesn't fit is cut from the middle. `out` holds TEXT_BYTES(columns). Returns `out`. */
char *text_display(char *out, const char *text, size_t columns);

#endif

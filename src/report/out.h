/* Where a report's text goes: a fixed buffer, emptied into a descriptor when it fills. */
#ifndef REPORT_OUT_H
#define REPORT_OUT_H

#include <stddef.h>

struct out {
    char *bytes;
    size_t capacity; /* at least OUT_MIN_CAPACITY */
    size_t length;
    int fd;
    int error; /* errno of the first write that failed; the rest is then dropped */
};

#define OUT_MIN_CAPACITY 4096

void out_bytes(struct out *out, const char *bytes, size_t length);
void out_text(struct out *out, const char *text);

/* For pieces under OUT_MIN_CAPACITY bytes. No floating point: it follows the program's locale. */
void out_format(struct out *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Returns `error`. */
int out_flush(struct out *out);

#endif

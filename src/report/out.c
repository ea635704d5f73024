#include "report/out.h"

#include "base/io.h"
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int out_flush(struct out *out) {
    if (!out->error && out->length > 0 && !io_write(out->fd, out->bytes, out->length)) {
        out->error = errno;
    }
    out->length = 0;
    return out->error;
}

void out_bytes(struct out *out, const char *bytes, size_t length) {
    while (length > 0) {
        if (out->length == out->capacity) {
            out_flush(out);
        }
        size_t room = out->capacity - out->length;
        size_t part = length < room ? length : room;
        memcpy(out->bytes + out->length, bytes, part);
        out->length += part;
        bytes += part;
        length -= part;
    }
}

void out_text(struct out *out, const char *text) {
    out_bytes(out, text, strlen(text));
}

void out_format(struct out *out, const char *format, ...) {
    char piece[OUT_MIN_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(piece, sizeof piece, format, arguments);
    va_end(arguments);
    out_text(out, piece);
}

#include "base/text.h"

#include "base/counter.h"
#include "base/text_widths.h"
#include <stdio.h>
#include <string.h>

static const struct range controls[] = {
    {0x00, 0x1f},     {0x7f, 0x9f},     {0xad, 0xad},     {0x61c, 0x61c},   {0x200b, 0x200f},
    {0x2028, 0x202e}, {0x2060, 0x206f}, {0xfe0f, 0xfe0f}, {0xfeff, 0xfeff}, {0xe0000, 0xe007f}};

static bool within(uint32_t code, const struct range *ranges, size_t count) {
    for (size_t i = 0; i < count && ranges[i].first <= code; i++) {
        if (code <= ranges[i].last) {
            return true;
        }
    }
    return false;
}

bool text_is_control(uint32_t code) {
    return within(code, controls, LENGTH(controls));
}

uint32_t text_next(const char **text) {
    static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)(*text)++;
    if (bytes[0] < 0x80) {
        return bytes[0];
    }
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4) {
        return TEXT_INVALID;
    }
    unsigned more = bytes[0] >= 0xf0 ? 3 : bytes[0] >= 0xe0 ? 2 : 1;
    uint32_t code = bytes[0] & (0x3fU >> more);
    for (unsigned i = 1; i <= more; i++) {
        if ((bytes[i] & 0xc0) != 0x80) {
            return TEXT_INVALID;
        }
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    if (code < smallest[more] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) {
        return TEXT_INVALID;
    }
    *text += more;
    return code;
}

size_t text_clip(const char *text, size_t limit) {
    size_t length = strnlen(text, limit);
    for (int i = 0; i < 3 && length > 0 && (text[length] & 0xc0) == 0x80; i++) {
        length--;
    }
    return length;
}

struct glyph {
    char bytes[12];
    size_t columns;
};

static struct glyph next_glyph(const char **text) {
    struct glyph glyph = {0};
    const char *start = *text;
    uint32_t code = text_next(text);
    if (code == TEXT_INVALID || text_is_control(code)) {
        bool byte = code == TEXT_INVALID || code < 0x80;
        snprintf(glyph.bytes, sizeof glyph.bytes, byte ? "\\x%02x" : "\\u%04x",
                 byte ? (unsigned char)*start : code);
        glyph.columns = strlen(glyph.bytes);
    } else {
        memcpy(glyph.bytes, start, (size_t)(*text - start));
        glyph.columns = within(code, combining, LENGTH(combining)) ? 0
                        : within(code, wide, LENGTH(wide))         ? 2
                                                                   : 1;
    }
    return glyph;
}

size_t text_columns(const char *text) {
    size_t columns = 0;
    while (*text) {
        columns += next_glyph(&text).columns;
    }
    return columns;
}

char *text_display(char *out, const char *text, size_t columns) {
    size_t total = text_columns(text);
    size_t tail = total > columns ? (columns - 3) / 3 : 0;
    size_t head = total > columns ? columns - 3 - tail : total;
    size_t length = 0;
    size_t shown = 0;
    bool cut = false;
    for (size_t at = 0; *text;) {
        struct glyph glyph = next_glyph(&text);
        bool kept = at + glyph.columns <= head || at >= total - tail;
        at += glyph.columns;
        const char *bytes = kept ? glyph.bytes : cut ? "" : "...";
        shown += kept ? glyph.columns : strlen(bytes);
        cut = cut || !kept;
        /* A pile of combining marks takes no columns, and must not take all the bytes. */
        if (length + strlen(bytes) < TEXT_BYTES(shown)) {
            memcpy(out + length, bytes, strlen(bytes) + 1);
            length += strlen(bytes);
        }
    }
    out[length] = '\0';
    return out;
}

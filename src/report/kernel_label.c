#include "report/kernel_label.h"

#include "base/text.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ANONYMOUS "(anonymous namespace)::"
/* Names are compared in pairs, so a table longer than this is labelled a part at a time. */
#define COMPARED_TOGETHER 256

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_word(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' ||
           (c & 0x80);
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static const char *after_parentheses(const char *text) {
    int depth = 0;
    do {
        depth += (*text == '(') - (*text == ')');
    } while (*++text && depth > 0);
    return text;
}

/* "void at::native::add<at::Half, (bool)1>(int)" becomes "add<Half, 1>". */
static void drop_decoration(char *out, const char *name) {
    size_t length = 0;
    name += starts_with(name, "void ") ? strlen("void ") : 0;
    while (*name) {
        if (starts_with(name, ANONYMOUS)) {
            name += strlen(ANONYMOUS);
        } else if (*name == '(' && length > 0 &&
                   (out[length - 1] != ' ' || out[length - 2] == ',')) {
            name = after_parentheses(name);
        } else if (starts_with(name, "::") && length > 0 && is_word(out[length - 1]) &&
                   is_word(name[-1])) {
            while (length > 0 && is_word(out[length - 1])) {
                length--;
            }
            name += 2;
        } else if (*name == ' ' && (name[1] == '>' || length == 0)) {
            name++;
        } else {
            out[length++] = *name++;
        }
    }
    out[length] = '\0';
}

/* The C++ library refuses to demangle a symbol of over 1,024 characters. Its identifiers, each
 * behind its length, are still readable: this gives "kernel<other identifiers>". */
static void list_identifiers(char *out, const char *symbol) {
    size_t length = 0;
    bool in_arguments = false;
    for (const char *at = symbol + 2; *at;) {
        char *start = NULL;
        size_t size = is_digit(*at) ? strtoul(at, &start, 10) : 0;
        if (size > 0 && *start != '_' && strnlen(start, size) == size) {
            length = in_arguments ? length : 0;
            memcpy(out + length, start, size);
            length += size;
            out[length++] = ' ';
            at = start + size;
        } else if (size > 0 && starts_with(start, "_GLOBAL_") && strnlen(start, size) == size) {
            at = start + size;
        } else if (*at == 'L' && at[1] >= 'a' && at[1] <= 'z' && is_digit(at[2])) {
            for (at += 2; is_digit(*at); at++) {
                out[length++] = *at; /* a template's number */
            }
            out[length++] = ' ';
        } else if (length > 0 && !in_arguments) {
            if (*at != 'I') {
                break;
            }
            out[length - 1] = '<';
            in_arguments = true;
        } else {
            /* A back-reference such as S12_ holds digits that are no length. */
            size_t digits = strspn(at + 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ");
            at += strchr("ST", *at) && digits <= 2 && at[1 + digits] == '_' ? digits + 2 : 1;
        }
    }
    if (length > 0) {
        length -= out[length - 1] == ' ';
        out[length] = in_arguments ? '>' : '\0';
    }
}

const char *kernel_plain_name(const char *name, struct arena *scratch) {
    char *plain = arena_alloc(scratch, strlen(name) + 2);
    if (plain) {
        (starts_with(name, "_Z") ? list_identifiers : drop_decoration)(plain, name);
    }
    return plain && plain[0] ? plain : name;
}

static size_t common_length(const char *a, const char *b) {
    size_t length = 0;
    while (a[length] && a[length] == b[length]) {
        length++;
    }
    return length;
}

/* Shows the start of `text`, then the stretch that begins at the word holding byte `at`. */
static void show_around(char *out, const char *start, const char *text, size_t at, size_t columns) {
    size_t head = text_clip(start, strcspn(start, "<("));
    head = head > columns / 2 ? text_clip(start, columns / 2) : head;
    size_t from = at;
    while (from > 0 && at - from < columns / 4 && is_word(text[from - 1])) {
        from--;
    }
    size_t room = columns - head - 3;
    size_t length = strlen(text);
    from = text_clip(text, length - from < room ? excess(length, room) : from);
    snprintf(out, columns + 1, "%.*s...%.*s", (int)head, start, (int)text_clip(text + from, room),
             text + from);
}

static void label_one(char *out, size_t self, const char **full, const char **plain, size_t count,
                      size_t columns) {
    size_t differs_at = 0;
    size_t twins_differ_at = 0;
    bool has_twin = false;
    for (size_t other = 0; other < count; other++) {
        if (other == self) {
            continue;
        }
        bool twin = strcmp(plain[self], plain[other]) == 0;
        const char **texts = twin ? full : plain;
        size_t *latest = twin ? &twins_differ_at : &differs_at;
        size_t common = common_length(texts[self], texts[other]);
        *latest = common > *latest ? common : *latest;
        has_twin = has_twin || twin;
    }
    const char *text = has_twin ? full[self] : plain[self];
    differs_at = has_twin ? twins_differ_at : differs_at;
    if (text_columns(text) <= columns) {
        text_display(out, text, columns);
    } else if (differs_at + columns / 4 > columns - 3) {
        show_around(out, plain[self], text, differs_at, columns);
    } else {
        snprintf(out, columns + 1, "%.*s...", (int)text_clip(text, columns - 3), text);
    }
}

static void label_together(const char **names, size_t count, size_t columns,
                           struct arena *scratch) {
    const char *full[COMPARED_TOGETHER];
    const char *plain[COMPARED_TOGETHER];
    for (size_t i = 0; i < count; i++) {
        full[i] = names[i];
        plain[i] = kernel_plain_name(names[i], scratch);
    }
    for (size_t i = 0; i < count; i++) {
        char label[TEXT_BYTES(KERNEL_LABEL_MAX_COLUMNS)];
        label_one(label, i, full, plain, count, columns);
        size_t same = 0;
        while (same < i && strcmp(label, names[same]) != 0) {
            same++;
        }
        if (same < i) {
            snprintf(label + text_clip(label, columns - 5), 6, " #%u", (unsigned)(i + 1) % 1000);
        }
        const char *copy = arena_copy_text(scratch, label, strlen(label));
        names[i] = copy ? copy : names[i];
    }
}

void kernel_labels(const char **names, size_t count, size_t columns, struct arena *scratch) {
    for (size_t i = 0; i < count; i += COMPARED_TOGETHER) {
        label_together(names + i, count - i < COMPARED_TOGETHER ? count - i : COMPARED_TOGETHER,
                       columns, scratch);
    }
}

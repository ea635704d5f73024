/* Takes from a kernel's name what says nothing to its reader. */
#include "report/kernel_label.h"

#include "profile/parts/kernels.h"
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define ANONYMOUS "(anonymous namespace)::"
#define LAMBDA "::{lambda("
#define CALL_OPERATOR "::operator()"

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
        } else if (starts_with(name, CALL_OPERATOR)) {
            name += strlen(CALL_OPERATOR);
        } else if (starts_with(name, LAMBDA)) {
            /* Its number is all that tells PyTorch's kernels for each data type apart. */
            name = after_parentheses(name + strlen(LAMBDA) - 1);
            size_t size = strspn(name, "#0123456789");
            memcpy(out + length, name, size);
            length += starts_with(name, "#1}") ? 0 : size;
            name += size + (name[size] == '}');
        } else if (*name == '(' && length > 0 &&
                   (out[length - 1] != ' ' || out[length - 2] == ',')) {
            name = after_parentheses(name);
            name += starts_with(name, " const::") ? strlen(" const") : 0;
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
    bool nested = false;
    for (const char *at = symbol + 2; *at;) {
        char *start = NULL;
        size_t size = is_digit(*at) ? strtoul(at, &start, 10) : 0;
        if (size > 0 && *start != '_' && strnlen(start, size) == size) {
            at = start + size;
            bool is_namespace = in_arguments && nested && is_digit(*at);
            if (!is_namespace) {
                length = in_arguments ? length : 0;
                memcpy(out + length, start, size);
                length += size;
                out[length++] = ' ';
            }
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
            nested = *at == 'N' || (nested && *at != 'E' && *at != 'I');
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

/* A template's name comes with its return type, which may be "enable_if<...>::type". */
static void drop_return_type(char *plain) {
    int depth = 0;
    for (char *at = plain; *at; at++) {
        depth += (*at == '<') - (*at == '>');
        if (*at == ' ' && depth == 0 && at[1 + strcspn(at + 1, " <")] == '<') {
            memmove(plain, at + 1, strlen(at + 1) + 1);
            return;
        }
    }
}

/* CUTLASS calls every kernel Kernel<NAME> or Kernel2<NAME>, and NAME is the one that people use. */
static void drop_wrapper(char *plain) {
    char *inner = strchr(plain, '<');
    if (inner && (starts_with(plain, "Kernel<cutlass") || starts_with(plain, "Kernel2<cutlass"))) {
        size_t length = strlen(++inner) - 1;
        if (inner[length] == '>') {
            memmove(plain, inner, length);
            plain[length] = '\0';
        }
    }
}

static void make_plain(char *plain, const char *name) {
    (starts_with(name, "_Z") ? list_identifiers : drop_decoration)(plain, name);
    drop_return_type(plain);
    drop_wrapper(plain);
}

const char *kernel_operation(const char *plain, size_t *length) {
    static const char *const signs[] = {"Functor", "_kernel_impl", "_kernel_cuda"};
    const char *last = NULL;
    for (size_t i = 0; i < LENGTH(signs); i++) {
        for (const char *at = last ? last : plain; (at = strstr(at, signs[i])); at++) {
            last = at;
        }
    }
    /* Any other operation is the template's first argument that is not a number. */
    const char *arguments = last ? NULL : strstr(plain, "elementwise_kernel<");
    if (arguments) {
        arguments = strchr(arguments, '<') + 1;
        last = arguments + strspn(arguments, "0123456789, ");
        last = is_word(*last) ? last : NULL;
    }
    while (last && last > plain && is_word(last[-1])) {
        last--;
    }
    for (*length = 0; last && is_word(last[*length]);) {
        ++*length;
    }
    return last;
}

/* Each kernel in a graph's name comes down to one word. */
static void make_graph_plain(char *plain, char *name) {
    char *end = stpcpy(plain, GRAPH_NAME_START);
    for (char *part = name + strlen(GRAPH_NAME_START), *next; part; part = next) {
        if ((next = strstr(part, GRAPH_NAME_JOINT))) {
            *next = '\0';
            next += strlen(GRAPH_NAME_JOINT);
        }
        *end = '\0';
        make_plain(end, part);
        size_t length = 0;
        const char *operation = kernel_operation(end, &length);
        length = operation ? length : strcspn(end, "<");
        memmove(end, operation ? operation : end, length);
        end = stpcpy(end + length, next ? GRAPH_NAME_JOINT : "");
    }
}

const char *kernel_plain_name(const char *name, struct arena *scratch) {
    char *plain = arena_alloc(scratch, strlen(name) + 2);
    char *graph =
        starts_with(name, GRAPH_NAME_START) ? arena_copy_text(scratch, name, strlen(name)) : NULL;
    if (plain && graph) {
        make_graph_plain(plain, graph);
    } else if (plain) {
        make_plain(plain, name);
    }
    return plain && plain[0] ? plain : name;
}

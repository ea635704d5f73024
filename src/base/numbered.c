#include "base/numbered.h"

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_letter(char c) {
    return (c | ' ') >= 'a' && (c | ' ') <= 'z';
}

bool name_has_number(const char *name, size_t length) {
    for (size_t i = 0; i < length; i++) {
        if (is_digit(name[i])) {
            return true;
        }
    }
    return false;
}

/* The length of a whole word such as "0x7f2c" or "3fa85f64", or 0. "fc2" is a name. */
static size_t hexadecimal_length(const char *text, size_t room) {
    size_t length = room > 2 && text[0] == '0' && text[1] == 'x' ? 2 : 0;
    for (; length < room && (is_digit(text[length]) || is_letter(text[length])); length++) {
        if (is_letter(text[length]) && (text[length] | ' ') > 'f') {
            return 0;
        }
    }
    return length >= 4 && name_has_number(text, length) ? length : 0;
}

size_t name_pattern(char *pattern, const char *name, size_t length) {
    size_t written = 0;
    for (size_t at = 0; at < length;) {
        bool starts_word = at == 0 || !(is_letter(name[at - 1]) || is_digit(name[at - 1]));
        size_t end = at + (starts_word ? hexadecimal_length(name + at, length - at) : 0);
        while (end < length && is_digit(name[end])) {
            end++;
        }
        pattern[written++] = (char)(end > at ? '*' : name[at]);
        at = end > at ? end : at + 1;
    }
    pattern[written] = '\0';
    return written;
}

#include "base/settings.h"

#include "base/clock.h"
#include "base/text.h"
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "GPUTIME_"
#define BLANKS " \t\r\n"

struct settings settings;

/* A parser leaves its field alone unless it returns true. */
struct setting {
    const char *name;
    size_t offset;
    bool (*parse)(const char *text, const char *accepted, void *field);
    const char *fallback;
    const char *accepted;
};

/* The place of `text` in a list such as "a, b", or -1. strcasecmp would follow the locale. */
static int word_index(const char *text, const char *words) {
    for (int index = 0; *words; index++) {
        size_t length = strcspn(words, ",");
        size_t same = 0;
        while (same < length &&
               words[same] == text[same] + (text[same] >= 'A' && text[same] <= 'Z' ? 32 : 0)) {
            same++;
        }
        if (same == length && text[same] == '\0') {
            return index;
        }
        words += length + strspn(words + length, ", ");
    }
    return -1;
}

#define OFF_WORDS "0, off, false, no, n, none, disable, disabled"
#define ON_WORDS "1, on, true, yes, y, enable, enabled"

static bool parse_switch(const char *text, const char *accepted, void *field) {
    (void)accepted;
    bool on = word_index(text, ON_WORDS) >= 0;
    if (!on && word_index(text, OFF_WORDS) < 0) {
        return false;
    }
    *(bool *)field = on;
    return true;
}

static bool parse_choice(const char *text, const char *accepted, void *field) {
    int index = word_index(text, accepted);
    if (index >= 0) {
        memcpy(field, &index, sizeof index);
    }
    return index >= 0;
}

static bool parse_path(const char *text, const char *accepted, void *field) {
    (void)accepted;
    char path[PATH_MAX] = "";
    if (text[0] != '/' && !getcwd(path, sizeof path)) {
        return false;
    }
    size_t length = strlen(path);
    int added = snprintf(path + length, sizeof path - length, "%s%s", length ? "/" : "", text);
    if (length + (size_t)added >= sizeof path) {
        return false;
    }
    memcpy(field, path, length + (size_t)added + 1);
    return true;
}

static bool parse_destination(const char *text, const char *accepted, void *field) {
    struct destination *summary = field;
    if (word_index(text, "stderr, /dev/stderr, " ON_WORDS) >= 0) {
        summary->place = SUMMARY_STDERR;
    } else if (word_index(text, "stdout, /dev/stdout, -") >= 0) {
        summary->place = SUMMARY_STDOUT;
    } else if (word_index(text, OFF_WORDS) >= 0) {
        summary->place = SUMMARY_NONE;
    } else if (parse_path(text, accepted, summary->path)) {
        summary->place = SUMMARY_FILE;
    } else {
        return false;
    }
    summary->chosen = true;
    return true;
}

/* Reads up to nine digits, and returns how many. */
static unsigned read_digits(const char **text, uint64_t *value) {
    unsigned count = 0;
    for (; count < 9 && **text >= '0' && **text <= '9'; count++) {
        *value = *value * 10 + (uint64_t)(*(*text)++ - '0');
    }
    return count;
}

static bool read_whole(const char *text, uint64_t least, uint64_t most, uint32_t *field) {
    uint64_t value = 0;
    text += *text == '+';
    if (read_digits(&text, &value) == 0 || *text != '\0' || value < least || value > most) {
        return false;
    }
    *field = (uint32_t)value;
    return true;
}

static bool parse_rows(const char *text, const char *accepted, void *field) {
    (void)accepted;
    return read_whole(text, 1, 1000000, field);
}

static bool parse_count(const char *text, const char *accepted, void *field) {
    (void)accepted;
    return read_whole(text, 0, UINT32_MAX, field);
}

static bool parse_trace(const char *text, const char *accepted, void *field) {
    (void)accepted;
    return read_whole(word_index(text, OFF_WORDS) >= 0 ? "0" : text, 0, TRACE_LIMIT, field);
}

static bool parse_text(const char *text, const char *accepted, void *field) {
    (void)accepted;
    size_t bytes = strlen(text) + 1;
    return bytes <= sizeof(word_list) && memcpy(field, text, bytes);
}

struct decimal {
    unsigned __int128 digits;
    uint64_t divisor;
};

/* With a point or a comma. Also skips the blanks after it. */
static bool read_decimal(const char **text, struct decimal *number) {
    uint64_t digits = 0;
    uint64_t divisor = 1;
    read_digits(text, &digits);
    if (**text == '.' || **text == ',') {
        /* "1,500" is one and a half to some, and fifteen hundred to others. */
        bool may_group = *(*text)++ == ',' && digits > 0;
        unsigned places = read_digits(text, &digits);
        if (may_group && places == 3) {
            return false;
        }
        while (places-- > 0) {
            divisor *= 10;
        }
    }
    *text += strspn(*text, BLANKS);
    *number = (struct decimal){digits, divisor};
    return true;
}

static bool parse_percent(const char *text, const char *accepted, void *field) {
    (void)accepted;
    if (strcasecmp(text, "off") == 0) {
        *(uint32_t *)field = 0;
        return true;
    }
    struct decimal percent;
    if (!read_decimal(&text, &percent) || text[*text == '%'] != '\0') {
        return false;
    }
    unsigned __int128 ppm = percent.digits * 10000 / percent.divisor;
    if (ppm < 100 || ppm > 1000000) {
        return false;
    }
    *(uint32_t *)field = (uint32_t)ppm;
    return true;
}

static bool parse_interval(const char *text, const char *accepted, void *field) {
    static const struct {
        const char *words;
        uint64_t ns;
    } units[] = {{"ms, msec", MS_NS},
                 {"s, sec, secs, second, seconds", SECOND_NS},
                 {"m, min, mins, minute, minutes", 60 * SECOND_NS},
                 {"h, hour, hours", 3600 * SECOND_NS}};
    (void)accepted;
    struct decimal number;
    if (!read_decimal(&text, &number)) {
        return false;
    }
    for (size_t i = 0; i < LENGTH(units); i++) {
        unsigned __int128 ns = number.digits * units[i].ns / number.divisor;
        if (word_index(*text ? text : "s", units[i].words) >= 0 && ns / MS_NS >= 10 &&
            ns / 24 <= 3600 * (unsigned __int128)SECOND_NS) {
            *(uint64_t *)field = (uint64_t)ns;
            return true;
        }
    }
    return false;
}

static const struct setting table[] = {
#define ROW(name, field, type, parse, fallback, accepted, help) \
    {PREFIX #name, offsetof(struct settings, field), parse, fallback, accepted},
    SETTINGS(ROW)
#undef ROW
};

/* Drops blanks, and the quotes that an env file leaves in. False if the rest is too long. */
static bool trim(char out[PATH_MAX], const char *text) {
    text += strspn(text, BLANKS);
    size_t length = strlen(text);
    while (length > 0 && strchr(BLANKS, text[length - 1])) {
        length--;
    }
    if (length >= 2 && strchr("\"'", text[0]) && text[length - 1] == text[0]) {
        text++;
        length -= 2;
    }
    snprintf(out, PATH_MAX, "%.*s", (int)(length < PATH_MAX ? length : PATH_MAX - 1), text);
    return length < PATH_MAX;
}

static void complain(struct settings *into, const char *variable, const struct setting *row) {
    char shown[TEXT_BYTES(60)];
    size_t used = strlen(into->complaints);
    char *line = into->complaints + used;
    size_t room = sizeof into->complaints - used;
    text_display(shown, variable, 60);
    if (row) {
        snprintf(line, room, "%s is not valid (accepted: %s); using the default, %s\n", shown,
                 row->accepted, *row->fallback ? row->fallback : "unset");
        return;
    }
#define NAME(name, ...) ", " #name
    snprintf(line, room, "%s is not a setting, and is ignored (accepted after " PREFIX ": %s)\n",
             shown, &SETTINGS(NAME)[2]);
#undef NAME
}

static void read_variable(struct settings *into, const char *variable) {
    char value[PATH_MAX];
    size_t name_length = strcspn(variable, "=");
    bool fits = trim(value, variable + name_length + (variable[name_length] == '='));
    if (value[0] == '\0') {
        return;
    }
    for (const struct setting *row = table; row < table + LENGTH(table); row++) {
        if (strlen(row->name) == name_length && memcmp(row->name, variable, name_length) == 0) {
            if (!fits || !row->parse(value, row->accepted, (char *)into + row->offset)) {
                complain(into, variable, row);
            }
            return;
        }
    }
    variable = strndupa(variable, text_clip(variable, name_length < 200 ? name_length : 200));
    complain(into, variable, NULL);
}

void settings_read(struct settings *into, char *const *environment) {
    into->dir[0] = into->prometheus[0] = into->nvtx_domains[0] = into->complaints[0] = '\0';
    into->cupti[0] = into->collectives[0] = '\0';
    into->hang_ns = into->top = 0;
    for (const struct setting *row = table; row < table + LENGTH(table); row++) {
        if (*row->fallback) {
            row->parse(row->fallback, row->accepted, (char *)into + row->offset);
        }
    }
    into->summary.chosen = false;
    for (; environment && *environment; environment++) {
        if (strncmp(*environment, PREFIX, strlen(PREFIX)) == 0) {
            read_variable(into, *environment);
        }
    }
}

#include "process/title.h"

#include "base/counter.h"
#include "base/io.h"
#include <stdio.h>
#include <string.h>

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* Such as python3, python3.12 or python3.13t. */
static bool is_python(const char *path) {
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    if (!starts_with(name, "python")) {
        return false;
    }
    const char *version = name + strlen("python");
    size_t digits = strspn(version, "0123456789.");
    return version[digits + (digits ? strspn(version + digits, "dmt") : 0)] == '\0';
}

static enum title_kind from_script(const char *path, char *title, size_t size) {
    size_t end = strlen(path);
    while (end > 0 && path[end - 1] == '/') {
        end--;
    }
    size_t start = end;
    while (start > 0 && path[start - 1] != '/') {
        start--;
    }
    bool nameless = strspn(path + start, ".-") >= end - start || starts_with(path, "/dev/fd/") ||
                    starts_with(path, "/dev/stdin") || starts_with(path, "/proc/");
    if (nameless) {
        return TITLE_NONE;
    }
    snprintf(title, size, "%.*s", (int)(end - start), path + start);
    return TITLE_FOUND;
}

static enum title_kind from_code(const char *code) {
    return starts_with(code, "from multiprocessing.spawn import")        ? TITLE_OF_WORKER
           : starts_with(code, "from multiprocessing.forkserver import") ? TITLE_OF_FORK_SERVER
                                                                         : TITLE_NONE;
}

enum title_kind title_from_arguments(int count, char *const *arguments, char *title, size_t size) {
    if (count < 1 || !is_python(arguments[0])) {
        return TITLE_NONE;
    }
    for (int i = 1; i < count; i++) {
        const char *word = arguments[i];
        if (word[0] != '-' || word[1] == '\0') {
            return from_script(word, title, size);
        }
        if (strcmp(word, "--") == 0) {
            return i + 1 < count ? from_script(arguments[i + 1], title, size) : TITLE_NONE;
        }
        if (word[1] == '-') {
            i += strcmp(word, "--check-hash-based-pycs") == 0;
            continue;
        }
        /* Letters may be joined, as in -um. These take the rest of the word, or the next one. */
        const char *letter = strpbrk(word, "cmWX");
        const char *value = !letter ? "" : letter[1] ? letter + 1 : ++i < count ? arguments[i] : "";
        if (letter && *letter == 'c') {
            return from_code(value);
        }
        if (letter && *letter == 'm') {
            return from_script(value, title, size);
        }
    }
    return TITLE_NONE;
}

enum title_kind title_of_process(int pid, char *title, size_t size) {
    char path[32];
    char text[4096] = "";
    char *arguments[32];
    int count = 0;
    snprintf(path, sizeof path, "/proc/%d/cmdline", pid);
    io_read_file(path, text, sizeof text);
    /* A word that reaches the end may have been cut, and so end in a folder's name. */
    for (char *word = text;
         count < (int)LENGTH(arguments) && *word && word + strlen(word) < text + sizeof text - 1;
         word += strlen(word) + 1) {
        arguments[count++] = word;
    }
    return title_from_arguments(count, arguments, title, size);
}

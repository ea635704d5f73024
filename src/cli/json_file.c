#include "cli/json_file.h"

#include "base/pool.h"
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The merged profile of 10,240 ranks of 500 kernels takes under 100 MiB. */
#define FILE_LIMIT_BYTES (128 * MIB)
/* Jansson needs 70 times the size of a file such as [{},{},...]. */
#define DOCUMENT_LIMIT_BYTES (1024 * MIB)

/* The one document's memory. Taking it in order from a block that is used again and again costs
 * far less than a malloc and a free for each value. */
static _Alignas(max_align_t) char first_block[16 * MIB];
static struct pool later_blocks;
static size_t document_bytes;

void problem_set(struct problem *problem, const char *format, ...) {
    if (!problem->text[0]) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(problem->text, sizeof problem->text, format, arguments);
        va_end(arguments);
    }
}

static void *take_memory(size_t bytes) {
    size_t start = document_bytes;
    document_bytes += (bytes + sizeof(void *) - 1) & ~(sizeof(void *) - 1);
    return document_bytes <= sizeof first_block     ? first_block + start
           : document_bytes <= DOCUMENT_LIMIT_BYTES ? pool_alloc(&later_blocks, bytes, 1)
                                                    : NULL;
}

static void keep_memory(void *memory) {
    (void)memory;
}

static bool starts_with(const char *bytes, size_t length, const char *start) {
    return length >= strlen(start) && memcmp(bytes, start, strlen(start)) == 0;
}

static json_t *load(const char *bytes, size_t length, size_t flags, json_error_t *error) {
    document_bytes = 0;
    pool_release(&later_blocks);
    json_set_alloc_funcs(take_memory, keep_memory);
    return json_loadb(bytes, length, flags | JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, error);
}

/* Jansson takes half a word or half a character for a mistake. It may also fail at the very last
 * byte of a whole file, as after a trailing comma. */
static bool is_cut_short(const char *bytes, size_t length, const json_error_t *error) {
    enum json_error_code code = json_error_code(error);
    size_t position = (size_t)error->position;
    return code == json_error_premature_end_of_input ||
           (bytes[length - 1] != '}' &&
            (position >= length || (code == json_error_invalid_utf8 && position + 4 > length)));
}

static void explain(const char *bytes, size_t length, const json_error_t *error,
                    struct problem *problem) {
    size_t start = 0;
    while (start < length && bytes[start] && strchr(" \t\r\n", bytes[start])) {
        start++;
    }
    enum json_error_code code = json_error_code(error);
    if (start == length) {
        problem_set(problem, "the file is empty");
    } else if (document_bytes > DOCUMENT_LIMIT_BYTES || code == json_error_out_of_memory) {
        problem_set(problem, "too large: its JSON would take over %zu MiB of memory",
                    DOCUMENT_LIMIT_BYTES / MIB);
    } else if (code == json_error_stack_overflow) {
        problem_set(problem, "its JSON is nested too deeply");
    } else if (starts_with(bytes, length, "\x1f\x8b") || starts_with(bytes, length, "PK\3\4")) {
        problem_set(problem, "the file is compressed; unpack it first");
    } else if (bytes[start] != '{') {
        problem_set(problem, "not a gputime profile: it starts with \"%.*s\", not with {",
                    (int)(length - start < 12 ? length - start : 12), bytes + start);
    } else if (code == json_error_end_of_input_expected) {
        problem_set(problem, "more text follows the JSON object, at line %d", error->line);
    } else if (is_cut_short(bytes, length, error)) {
        problem_set(problem, "the file is cut short: its JSON stops after %zu bytes", length);
    } else {
        problem_set(problem, "invalid JSON at line %d, column %d: %s", error->line, error->column,
                    error->text);
    }
}

static json_t *parse_utf8(const char *bytes, size_t length, struct problem *problem) {
    while (starts_with(bytes, length, "\xef\xbb\xbf")) {
        bytes += 3;
        length -= 3;
    }
    json_error_t error;
    json_t *document = load(bytes, length, 0, &error);
    /* A later release may write a field of 64 bits, where Jansson's integers have 63. */
    if (!document && json_error_code(&error) == json_error_numeric_overflow) {
        document = load(bytes, length, JSON_DECODE_INT_AS_REAL, &error);
    }
    if (!document) {
        explain(bytes, length, &error, problem);
    }
    return document;
}

/* What PowerShell's `>` writes. */
static json_t *parse_utf16(const char *bytes, size_t length, struct problem *problem) {
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    size_t room = 2 * length;
    char *text = malloc(room);
    char *end = text;
    json_t *document = NULL;
    if (converter != (iconv_t)-1 && text &&
        iconv(converter, (char **)&bytes, &length, &end, &room) != (size_t)-1) {
        document = parse_utf8(text, (size_t)(end - text), problem);
    } else {
        problem_set(problem, "its UTF-16 text can't be read; save it as UTF-8");
    }
    if (converter != (iconv_t)-1) {
        iconv_close(converter);
    }
    free(text);
    return document;
}

json_t *json_file_parse(const char *bytes, size_t length, struct problem *problem) {
    bool utf16 = starts_with(bytes, length, "\xff\xfe") || starts_with(bytes, length, "\xfe\xff");
    return (utf16 ? parse_utf16 : parse_utf8)(bytes, length, problem);
}

/* A pipe has no size, so the limit is also checked as the bytes arrive. */
static char *read_all(int fd, size_t *length, struct problem *problem) {
    struct stat status = {0};
    fstat(fd, &status);
    size_t capacity = (size_t)status.st_size + 1;
    char *bytes = NULL;
    while (capacity <= FILE_LIMIT_BYTES + 1 && *length <= FILE_LIMIT_BYTES) {
        char *larger = realloc(bytes, capacity);
        bytes = larger ? larger : bytes;
        ssize_t got = larger ? read(fd, bytes + *length, capacity - *length) : -1;
        if (got == 0) {
            return bytes;
        }
        if (got < 0 && errno != EINTR) {
            problem_set(problem, "%s", strerror(errno));
            break;
        }
        *length += got > 0 ? (size_t)got : 0;
        if (*length == capacity) {
            capacity = capacity < FILE_LIMIT_BYTES / 2 ? 2 * capacity : FILE_LIMIT_BYTES + 1;
        }
    }
    problem_set(problem, "too large: a profile has at most %zu MiB", FILE_LIMIT_BYTES / MIB);
    free(bytes);
    return NULL;
}

json_t *json_file_load(const char *path, struct problem *problem) {
    int fd = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        problem_set(problem, "%s", strerror(errno));
        return NULL;
    }
    size_t length = 0;
    char *bytes = read_all(fd, &length, problem);
    close(fd);
    json_t *document = bytes ? json_file_parse(bytes, length, problem) : NULL;
    free(bytes);
    return document;
}

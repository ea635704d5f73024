/* JSON's syntax. `key` is NULL for an element of an array. */
#ifndef REPORT_JSON_WRITER_H
#define REPORT_JSON_WRITER_H

#include "report/out.h"
#include <stdbool.h>
#include <stdint.h>

struct json_writer {
    struct out *out;
    unsigned depth;
    bool needs_comma;
};

void jw_open(struct json_writer *json, const char *key, char bracket);
void jw_close(struct json_writer *json, char bracket);

/* A byte that isn't UTF-8 becomes U+FFFD. A NULL text is null. */
void jw_string(struct json_writer *json, const char *key, const char *text);
void jw_number(struct json_writer *json, const char *key, uint64_t value);
void jw_number_or_null(struct json_writer *json, const char *key, bool known, uint64_t value);
void jw_bool(struct json_writer *json, const char *key, bool value);

#endif

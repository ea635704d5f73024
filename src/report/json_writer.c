#include "report/json_writer.h"

#include "base/text.h"
#include <inttypes.h>

/* The top two levels get a line per item, so that grep finds a whole row. */
static void begin_item(struct json_writer *json, const char *key) {
    if (json->needs_comma) {
        out_text(json->out, ",");
    }
    if (json->depth == 1 || (json->depth == 2 && !key)) {
        out_text(json->out, json->depth == 1 ? "\n " : "\n  ");
    } else if (json->needs_comma && key) {
        out_text(json->out, " ");
    }
    if (key) {
        out_text(json->out, "\"");
        out_text(json->out, key);
        out_text(json->out, "\": ");
    }
    json->needs_comma = true;
}

void jw_open(struct json_writer *json, const char *key, char bracket) {
    begin_item(json, key);
    out_bytes(json->out, &bracket, 1);
    json->depth++;
    json->needs_comma = false;
}

void jw_close(struct json_writer *json, char bracket) {
    out_bytes(json->out, &bracket, 1);
    json->needs_comma = true;
    if (--json->depth == 0) {
        out_text(json->out, "\n");
    }
}

static void write_literal(struct json_writer *json, const char *key, const char *literal) {
    begin_item(json, key);
    out_text(json->out, literal);
}

void jw_string(struct json_writer *json, const char *key, const char *text) {
    write_literal(json, key, text ? "\"" : "null");
    if (!text) {
        return;
    }
    while (*text) {
        const char *start = text;
        uint32_t code = text_next(&text);
        if (code == '"' || code == '\\') {
            out_format(json->out, "\\%c", *start);
        } else if (code == TEXT_INVALID || (code <= 0xffff && text_is_control(code))) {
            out_format(json->out, "\\u%04x", code == TEXT_INVALID ? 0xfffd : code);
        } else {
            out_bytes(json->out, start, (size_t)(text - start));
        }
    }
    out_text(json->out, "\"");
}

void jw_number(struct json_writer *json, const char *key, uint64_t value) {
    begin_item(json, key);
    out_format(json->out, "%" PRIu64, value);
}

void jw_number_or_null(struct json_writer *json, const char *key, bool known, uint64_t value) {
    if (known) {
        jw_number(json, key, value);
    } else {
        write_literal(json, key, "null");
    }
}

void jw_bool(struct json_writer *json, const char *key, bool value) {
    write_literal(json, key, value ? "true" : "false");
}

#include "stacks/python_code.h"

#include "base/hooks.h"
#include "stacks/activity.h"
#include "stacks/python_layout.h"

#define LINE_TABLE_LIMIT (4 * MIB)

struct known_mark {
    struct key key; /* first: the mark */
    _Atomic(struct place *) place;
};

static struct table marks = TABLE_OF(struct known_mark, 4096, MIB / 4);
struct place hidden_place;

struct code {
    uintptr_t file;
    uintptr_t name;
    uintptr_t lines;
    int32_t first_line;
};

static HOT_PATH uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ (hash >> 32);
}

static HOT_PATH bool read_code(struct peek how, uintptr_t address, struct code *code) {
    if (peek_word(how, address + OBJECT_TYPE) != python.code_type) {
        return false;
    }
    code->file = peek_word(how, address + python.at.code_file);
    code->name = peek_word(how, address + python.at.code_name);
    code->lines = peek_word(how, address + python.at.code_lines);
    return peek(how, &code->first_line, address + python.at.code_first_line, sizeof(int32_t)) &&
           code->file && code->name && code->lines;
}

struct text {
    uintptr_t data;
    size_t length;
    size_t width; /* of a character, in bytes */
};

static HOT_PATH bool find_text(struct peek how, uintptr_t address, struct text *text) {
    uint8_t state;
    if (peek_word(how, address + OBJECT_TYPE) != python.text_type ||
        !peek(how, &state, address + TEXT_STATE, 1)) {
        return false;
    }
    bool compact = state & 0x20;
    bool ascii = state & 0x40;
    *text = (struct text){address + (ascii ? python.at.ascii_text : python.at.wide_text),
                          peek_word(how, address + OBJECT_LENGTH), state >> 2 & 7};
    return compact && (text->width == 1 || text->width == 2 || text->width == 4);
}

/* A hash of the length, and of the 16 bytes at each end. */
static HOT_PATH uint64_t ends_mark(struct peek how, uintptr_t data, size_t bytes) {
    uint64_t ends[4] = {0};
    if (bytes >= 16) {
        peek(how, ends, data, 16);
        peek(how, ends + 2, data + bytes - 16, 16);
    } else {
        peek(how, ends, data, bytes);
    }
    return mix(mix(bytes, ends[0] + 3 * ends[1]), ends[2] + 3 * ends[3]);
}

static HOT_PATH uint64_t text_mark(struct peek how, uintptr_t address) {
    struct text text;
    if (!find_text(how, address, &text)) {
        return 0;
    }
    uint64_t hash = peek_word(how, address + TEXT_HASH);
    return hash != UINT64_MAX ? hash : ends_mark(how, text.data, text.length * text.width);
}

/* Enough for a library's code, which lives as long as the process. */
static HOT_PATH uint64_t address_mark(const struct python_frame *frame, const struct code *code) {
    uint64_t position = (uint64_t)frame->offset << 32 | (uint32_t)code->first_line;
    return mix(mix(frame->code, position), code->file + 3 * code->name + 5 * code->lines);
}

/* The same for equal code at any address, so that code made anew in each step fills no table. */
static HOT_PATH uint64_t content_mark(struct peek how, const struct python_frame *frame,
                                      const struct code *code) {
    uint64_t position = (uint64_t)frame->offset << 32 | (uint32_t)code->first_line;
    uint64_t lines =
        ends_mark(how, code->lines + BYTES_DATA, peek_word(how, code->lines + OBJECT_LENGTH));
    return mix(mix(position, text_mark(how, code->file)), text_mark(how, code->name) + 3 * lines);
}

static HOT_PATH struct place *place_marked(uint64_t mark) {
    struct known_mark *known = table_find(&marks, (struct key){.first = (void *)mark});
    return known ? LOAD(known->place) : NULL;
}

static HOT_PATH bool identify(struct peek how, struct python_frame *frame) {
    struct code code;
    if (!read_code(how, frame->code, &code)) {
        return false;
    }
    frame->mark = address_mark(frame, &code);
    if (!(frame->place = place_marked(frame->mark))) {
        frame->mark = content_mark(how, frame, &code);
        frame->place = place_marked(frame->mark);
    }
    return true;
}

/* The program's threads get a copy in which every read is a plain load. */
bool python_code_identify(struct peek how, struct python_frame *frame) {
    return how.copies || how.probes ? identify(how, frame) : identify((struct peek){0}, frame);
}

/* Besides the addresses it holds what differs when they are reused: the names, and the line table's
 * length and start. */
bool python_code_add_to_mark(struct stack_mark *mark, const struct python_frame *frame) {
    const struct peek how = {0};
    struct code code;
    if (!read_code(how, frame->code, &code)) {
        return false;
    }
    uint64_t file = code.file != mark->file ? text_mark(how, code.file) : 0;
    uint64_t length = peek_word(how, code.lines + OBJECT_LENGTH);
    uint64_t lines = length >= sizeof lines ? peek_word(how, code.lines + BYTES_DATA) : 0;
    uint64_t texts = mix(file + 3 * text_mark(how, code.name), lines + 5 * length);
    *mark = (struct stack_mark){mix(mark->hash, address_mark(frame, &code) + texts), code.file};
    return true;
}

static size_t put_utf8(char *to, uint32_t code) {
    bool is_escaped_byte = code >= 0xdc80 && code <= 0xdcff; /* of a path that is not UTF-8 */
    if (code < 0x80 || is_escaped_byte) {
        *to = (char)code;
        return 1;
    }
    size_t more = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    to[0] = (char)(0xff80U >> more | code >> 6 * more);
    for (size_t i = 1; i <= more; i++) {
        to[i] = (char)(0x80 | (code >> 6 * (more - i) & 0x3f));
    }
    return more + 1;
}

/* Of a text that is too long, the end is kept: that is where a path has its file's name. */
static bool read_text(struct peek how, uintptr_t address, char *into, size_t size) {
    struct text text;
    if (!find_text(how, address, &text)) {
        return false;
    }
    unsigned char raw[PATH_BYTES];
    bool ascii = text.data == address + python.at.ascii_text;
    size_t count = lesser(text.length, (size - 1) / (ascii ? 1 : text.width == 1 ? 2 : 4));
    if (!peek(how, raw, text.data + (text.length - count) * text.width, count * text.width)) {
        return false;
    }
    size_t used = 0;
    for (size_t i = 0; i < count && used + (ascii ? 1 : 4) < size; i++) {
        uint32_t code = 0;
        memcpy(&code, raw + i * text.width, text.width);
        used += put_utf8(into + used, ascii ? code & 0x7f : code);
    }
    into[used] = '\0';
    return true;
}

struct line_table {
    struct peek how;
    uintptr_t next;
    uintptr_t end;
    size_t at;
    size_t count;
    uint8_t bytes[256];
};

/* -1 at the end. */
static int next_byte(struct line_table *table) {
    if (table->at == table->count) {
        table->at = 0;
        table->count = lesser(table->end - table->next, sizeof table->bytes);
        if (table->count == 0 || !peek(table->how, table->bytes, table->next, table->count)) {
            table->count = 0;
            return -1;
        }
        table->next += table->count;
    }
    return table->bytes[table->at++];
}

/* Pairs of bytes: a length of code, and a change of line. */
static int64_t line_in_3_10(struct line_table *table, int64_t line, uint32_t offset) {
    for (uint64_t end = 0; end <= offset;) {
        int length = next_byte(table);
        int change = next_byte(table);
        if (change < 0) {
            break;
        }
        end += (uint64_t)length;
        line += change == 0x80 ? 0 : (int8_t)change;
    }
    return line;
}

static int64_t next_signed(struct line_table *table) {
    uint64_t value = 0;
    for (int shift = 0, byte = 0x40; shift < 36 && (byte & 0x40); shift += 6) {
        byte = next_byte(table);
        value |= (uint64_t)(byte & 0x3f) << shift;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* An entry's first byte has the top bit, a form and a length. Forms 10 to 12 add 0 to 2 lines, and
 * 13 and 14 are followed by the change. An instruction without a line gets the one before. */
static int64_t line_since_3_11(struct line_table *table, int64_t line, uint32_t offset) {
    uint64_t end = 0;
    for (int byte; end <= offset && (byte = next_byte(table)) >= 0;) {
        if (byte & 0x80) {
            int form = byte >> 3 & 15;
            end += 2 * (uint64_t)((byte & 7) + 1);
            line += form == 13 || form == 14 ? next_signed(table)
                    : form > 10 && form < 13 ? form - 10
                                             : 0;
        }
    }
    return line;
}

static uint64_t line_of(struct peek how, const struct code *code, uint32_t offset) {
    size_t bytes = lesser(peek_word(how, code->lines + OBJECT_LENGTH), LINE_TABLE_LIMIT);
    uintptr_t data = code->lines + BYTES_DATA;
    struct line_table table = {.how = how, .next = data, .end = data + bytes};
    int64_t line = python.at.minor == 10 ? line_in_3_10(&table, code->first_line, offset)
                                         : line_since_3_11(&table, code->first_line, offset);
    return line > 0 ? (uint64_t)line : 1;
}

struct place *python_code_learn(struct peek how, const struct python_frame *frame) {
    struct code code;
    char path[PATH_BYTES];
    char name[NAME_BYTES];
    if (!read_code(how, frame->code, &code) ||
        peek_word(how, code.lines + OBJECT_TYPE) != python.bytes_type ||
        !read_text(how, code.file, path, sizeof path) ||
        !read_text(how, code.name, name, sizeof name)) {
        return NULL;
    }
    uint64_t line = line_of(how, &code, frame->offset);
    if (content_mark(how, frame, &code) != frame->mark) {
        return NULL;
    }
    enum standing standing = standing_in_python(path, name);
    size_t rule = activity_rule_for(path, name);
    struct place *place = strcmp(path, "__init__") == 0
                              ? &hidden_place
                              : place_in_python(function_of(path, name, standing, rule), line);
    if (place && table_has_room_for(&marks, standing, rule)) {
        uint64_t mark = path_in_library(path) ? address_mark(frame, &code) : frame->mark;
        struct known_mark *known = table_find_or_add(&marks, (struct key){.first = (void *)mark});
        if (known) {
            STORE(known->place, place);
        }
    }
    return place;
}

static void reset_after_fork(void) {
    table_release(&marks);
}
AFTER_FORK(reset_after_fork);

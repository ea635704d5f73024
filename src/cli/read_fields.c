#include "cli/read_fields.h"

#include <stdlib.h>

/* Far above the library's limit. The reports recurse once for each level. */
#define DEPTH_LIMIT 512
#define KEY_BYTES 48
#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

void reader_reject(struct reader *reader, const char *key, const char *fault) {
    char place[96] = "";
    if (reader->row > 0) {
        snprintf(place, sizeof place, " in row %zu of \"%s\"", reader->row, reader->section);
    } else if (reader->section) {
        snprintf(place, sizeof place, " in \"%s\"", reader->section);
    }
    problem_set(reader->problem, "damaged profile: \"%s\"%s %s", key, place, fault);
}

static json_t *present(const json_t *object, const char *key) {
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

static const char *join(char key[KEY_BYTES], const char *prefix, const char *suffix) {
    stpcpy(stpcpy(key, prefix), suffix);
    return key;
}

json_t *read_typed(struct reader *reader, const json_t *object, const char *key, json_type type) {
    json_t *value = present(object, key);
    if (value && json_typeof(value) != type) {
        reader_reject(reader, key,
                      type == JSON_OBJECT  ? "is not an object"
                      : type == JSON_ARRAY ? "is not a list"
                                           : "is not a string");
        return NULL;
    }
    return value;
}

/* jq writes a large integer as 1.5e+18, and Jansson reads one above 2^63 as a real. */
static uint64_t read_whole(struct reader *reader, const json_t *value, const char *key) {
    if (json_is_integer(value) && json_integer_value(value) >= 0) {
        return (uint64_t)json_integer_value(value);
    }
    double real = json_is_real(value) ? json_real_value(value) : -1;
    if (real >= 0 && real < 0x1p64 && real == (double)(uint64_t)real) {
        return (uint64_t)real;
    }
    reader_reject(reader, key, "is not a whole number from 0 to 2^64 - 1");
    return 0;
}

uint64_t read_number(struct reader *reader, const json_t *object, const char *key,
                     uint64_t absent) {
    const json_t *value = present(object, key);
    return value ? read_whole(reader, value, key) : absent;
}

size_t read_label(struct reader *reader, const json_t *object, const char *key,
                  const struct label *labels, size_t count) {
    const char *word = json_string_value(read_typed(reader, object, key, JSON_STRING));
    size_t index = 0;
    while (index < count && (!word || strcmp(word, labels[index].key) != 0)) {
        index++;
    }
    return index;
}

/* A string, or the list of bytes that the writer adds for a name that is not UTF-8. */
static const char *text_of(struct reader *reader, const json_t *value, const char *key) {
    if (json_is_array(value)) {
        char *text = pool_alloc(&reader->builder->pool, json_array_size(value) + 1, 1);
        for (size_t i = 0; i < json_array_size(value); i++) {
            text[i] = (char)read_whole(reader, json_array_get(value, i), key);
        }
        return text;
    }
    const char *text = json_string_value(value);
    if (!text || strlen(text) != json_string_length(value)) {
        reader_reject(reader, key, text ? "has a NUL character" : "has a name that is no string");
        return "";
    }
    return text;
}

static const json_t *exact_bytes(struct reader *reader, const json_t *object, const char *key) {
    char bytes_key[KEY_BYTES];
    return read_typed(reader, object, join(bytes_key, key, "_bytes"), JSON_ARRAY);
}

static const char *read_text(struct reader *reader, const json_t *object, const char *key) {
    const json_t *value = read_typed(reader, object, key, JSON_STRING);
    if (value && strstr(json_string_value(value), REPLACEMENT_CHARACTER)) {
        const json_t *bytes = exact_bytes(reader, object, key);
        value = bytes ? bytes : value;
    }
    return value ? pool_text(&reader->builder->pool, text_of(reader, value, key)) : NULL;
}

struct profile_region *read_path(struct reader *reader, const json_t *object, const char *key) {
    struct profile_region *region = &reader->builder->profile.root;
    const json_t *names = exact_bytes(reader, object, key);
    names = names ? names : read_typed(reader, object, key, JSON_ARRAY);
    if (json_array_size(names) > DEPTH_LIMIT) {
        reader_reject(reader, key, "is nested too deeply");
        return region;
    }
    for (size_t i = 0; i < json_array_size(names); i++) {
        region =
            builder_region(reader->builder, region, text_of(reader, json_array_get(names, i), key));
    }
    return region;
}

/* Returns how many values were placed. */
static uint64_t read_buckets(struct reader *reader, const json_t *object, const char *key,
                             struct histogram *histogram) {
    const json_t *pairs = read_typed(reader, object, key, JSON_ARRAY);
    struct arena *memory = pool_arena(&reader->builder->pool);
    uint64_t placed = 0;
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const json_t *pair = json_array_get(pairs, i);
        uint64_t floor_ns = read_whole(reader, json_array_get(pair, 0), key);
        uint64_t values = read_whole(reader, json_array_get(pair, 1), key);
        if (values > INT64_MAX - placed) {
            reader_reject(reader, key, "has too many values");
            break;
        }
        histogram_place(histogram, histogram_bucket(floor_ns), values, memory);
        placed += values;
    }
    return placed;
}

struct histogram *read_spread(struct reader *reader, const json_t *object, const char *prefix,
                              uint64_t count, uint64_t sum_ns) {
    if (count == 0 && sum_ns == 0) {
        return NULL;
    }
    char key[KEY_BYTES];
    struct histogram *histogram = pool_alloc(&reader->builder->pool, 1, sizeof *histogram);
    uint64_t mean_ns = count ? sum_ns / count : 0;
    uint64_t min_ns = read_number(reader, object, join(key, prefix, "_min_ns"), UINT64_MAX);
    uint64_t max_ns = read_number(reader, object, join(key, prefix, "_max_ns"), UINT64_MAX);
    bool bounded = min_ns != UINT64_MAX && max_ns != UINT64_MAX;
    STORE(histogram->count, count);
    STORE(histogram->sum_ns, sum_ns);
    STORE(histogram->min_ns, bounded ? min_ns : mean_ns);
    STORE(histogram->max_ns, bounded ? max_ns : mean_ns);
    STORE(histogram->bounds_unknown, !bounded && count > 1);
    /* Percentiles are clamped to the bounds, so without those the buckets would give the mean. */
    uint64_t placed =
        bounded ? read_buckets(reader, object, join(key, prefix, "_histogram"), histogram) : 0;
    if (placed < count) {
        counter_add_own(&histogram->unplaced, count - placed);
        STORE(histogram->stated_p50_ns,
              read_number(reader, object, join(key, prefix, "_p50_ns"), 0));
        STORE(histogram->stated_p99_ns,
              read_number(reader, object, join(key, prefix, "_p99_ns"), 0));
    }
    return histogram;
}

static struct histogram *read_series(struct reader *reader, const json_t *object,
                                     const char *prefix) {
    char key[KEY_BYTES];
    uint64_t count = read_number(reader, object, join(key, prefix, "_count"), 0);
    uint64_t sum_ns = read_number(reader, object, join(key, prefix, "_ns"), 0);
    return read_spread(reader, object, prefix, count, sum_ns);
}

static struct launches read_launches(struct reader *reader, const json_t *object,
                                     const char *count_key) {
    const json_t *gpu = present(object, "gpu_ns");
    struct launches launches = {.calls = read_number(reader, object, count_key, 0),
                                .launch_ns = read_number(reader, object, "launch_ns", 0)};
    if (gpu) {
        launches.gpu_ns = read_whole(reader, gpu, "gpu_ns");
        launches.timed = read_number(reader, object, "timed", launches.calls);
        launches.estimated = read_number(reader, object, "estimated", 0);
        launches.margin_ns =
            launches.estimated ? read_number(reader, object, "gpu_margin_ns", 0) : 0;
    }
    launches.outside_steps.calls = read_number(reader, object, "outside_launches", 0);
    if (gpu) {
        launches.outside_steps.known = read_number(reader, object, "outside_known", 0);
        launches.outside_steps.gpu_ns = read_number(reader, object, "outside_gpu_ns", 0);
    }
    return launches;
}

void **reader_row_with_id(struct reader *reader, const char *list, uint64_t id) {
    return lookup_place(&reader->ids, &reader->builder->pool, (const void *)id, NULL, list);
}

/* NULL, with a problem, if there is no such row. */
static void *read_reference(struct reader *reader, const json_t *value, const char *list) {
    void *row = *reader_row_with_id(reader, list, read_whole(reader, value, list));
    if (!row) {
        reader_reject(reader, list, "lacks an id that is referred to");
    }
    return row;
}

static struct profile_work read_work(struct reader *reader, const json_t *object, const char *key) {
    const json_t *work = read_typed(reader, object, key, JSON_OBJECT);
    const json_t *kernel = present(work, "kernel");
    return (struct profile_work){
        kernel ? read_reference(reader, kernel, "kernels") : NULL,
        (enum copy_kind)read_label(reader, work, "copy", copy_labels, COPY_KIND_COUNT)};
}

static int compare_rows(const void *left, const void *right) {
    const struct json_row *a = left;
    const struct json_row *b = right;
    return a->id != b->id ? (a->id > b->id ? 1 : -1) : (a->place > b->place ? 1 : -1);
}

struct json_row *read_rows(struct reader *reader, const json_t *object, const char *key,
                           size_t *count) {
    reader->section = NULL;
    reader->row = 0;
    const json_t *list = read_typed(reader, object, key, JSON_ARRAY);
    *count = json_array_size(list);
    struct json_row *rows = pool_alloc(&reader->builder->pool, *count, sizeof *rows);
    bool sorted = true;
    for (size_t i = 0; i < *count; i++) {
        const json_t *row = json_array_get(list, i);
        if (!json_is_object(row)) {
            reader_reject(reader, key, "has a row that is not an object");
            *count = 0;
            break;
        }
        rows[i] = (struct json_row){row, read_number(reader, row, "id", i), i + 1};
        sorted = sorted && (i == 0 || rows[i - 1].id <= rows[i].id);
    }
    if (!sorted) {
        qsort(rows, *count, sizeof *rows, compare_rows);
    }
    reader->section = key;
    return rows;
}

static void read_list(struct reader *reader, const json_t *object, const struct field *field,
                      void *row) {
    struct pool *pool = &reader->builder->pool;
    size_t count = 0;
    const struct json_row *rows = read_rows(reader, object, field->key, &count);
    size_t bytes = field->inner->bytes;
    char *items = pool_alloc(pool, count, bytes);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        reader->row = rows[i].place;
        kept += read_fields(reader, rows[i].object, field->inner,
                            memset(items + kept * bytes, 0, bytes));
    }
    FIELD_AT(size_t, row, field->other) = kept;
    FIELD_AT(void *, row, field->offset) = items;
    if (field->type == FIELD_POINTERS) {
        void **pointers = FIELD_AT(void *, row, field->offset) =
            pool_alloc(pool, kept, sizeof *pointers);
        for (size_t i = 0; i < kept; i++) {
            pointers[i] = items + i * bytes;
        }
    }
}

static void read_cell(struct reader *reader, const json_t *cell, const struct field *field,
                      void *row) {
    if (field->type == FIELD_NUMBER) {
        FIELD_AT(uint64_t, row, field->offset) = read_whole(reader, cell, field->key);
    } else {
        FIELD_AT(void *, row, field->offset) =
            read_reference(reader, cell, field->type == FIELD_REGION_ID ? "regions" : "kernels");
    }
}

static void read_columns(struct reader *reader, const json_t *object, const struct field *field,
                         void *row) {
    const json_t *columns = read_typed(reader, object, field->key, JSON_OBJECT);
    size_t count = json_array_size(read_typed(reader, columns, "id", JSON_ARRAY));
    FIELD_AT(size_t, row, field->other) = count;
    FIELD_AT(void *, row, field->offset) =
        pool_alloc(&reader->builder->pool, count, field->inner->bytes);
    FOR_EACH_FIELD(column, field->inner) {
        const json_t *cells = read_typed(reader, columns, column->key, JSON_ARRAY);
        for (size_t i = 0; cells && i < count; i++) {
            read_cell(reader, json_array_get(cells, i), column, field_list_row(field, row, i));
        }
    }
}

static void read_flag(struct reader *reader, const json_t *object, const char *key, bool *flag) {
    const json_t *value = present(object, key);
    if (value && !json_is_boolean(value)) {
        reader_reject(reader, key, "is neither true nor false");
    }
    *flag = json_is_true(value);
}

static void read_object(struct reader *reader, const json_t *object, const struct field *field,
                        void *value) {
    const json_t *inner = read_typed(reader, object, field->key, JSON_OBJECT);
    reader->section = reader->section ? reader->section : field->key;
    read_fields(reader, inner, field->inner, value);
}

static bool read_field(struct reader *reader, const json_t *object, const struct field *field,
                       void *row) {
    const char *key = field->key;
    void *value = (char *)row + field->offset;
    switch (field->type) {
    case FIELD_NUMBER:
    case FIELD_OPTIONAL:
        *(uint64_t *)value = read_number(reader, object, key, 0);
        break;
    case FIELD_INT: {
        uint64_t number = read_number(reader, object, key, UINT64_MAX);
        *(int *)value = number <= INT_MAX ? (int)number : -1;
        break;
    }
    case FIELD_FLAG:
        read_flag(reader, object, key, value);
        break;
    case FIELD_NAME:
    case FIELD_TEXT: {
        const char *text = read_text(reader, object, key);
        *(const char **)value = text || field->type == FIELD_TEXT ? text : "";
        break;
    }
    case FIELD_CHOICE: {
        size_t index = read_label(reader, object, key, field->labels, field->label_count);
        *(unsigned *)value = index < field->label_count ? (unsigned)index : 0;
        return index < field->label_count;
    }
    case FIELD_COUNTS: {
        const json_t *counts = read_typed(reader, object, key, JSON_OBJECT);
        for (size_t i = 0; i < field->label_count; i++) {
            ((uint64_t *)value)[i] = read_number(reader, counts, field->labels[i].key, 0);
        }
        break;
    }
    case FIELD_LAUNCHES:
        *(struct launches *)value = read_launches(reader, object, key);
        break;
    case FIELD_SERIES:
        *(struct histogram **)value = read_series(reader, object, key);
        break;
    case FIELD_REGION:
        *(const struct profile_region **)value = read_path(reader, object, key);
        break;
    case FIELD_WORK:
        *(struct profile_work *)value = read_work(reader, object, key);
        break;
    case FIELD_REGION_ID:
    case FIELD_KERNEL_ID:
        if (present(object, key)) {
            read_cell(reader, present(object, key), field, row);
        }
        break;
    case FIELD_COLUMNS:
        read_columns(reader, object, field, row);
        break;
    case FIELD_OBJECT:
        read_object(reader, object, field, value);
        break;
    case FIELD_LIST:
    case FIELD_POINTERS:
        read_list(reader, object, field, row);
        break;
    }
    return true;
}

bool read_fields(struct reader *reader, const json_t *object, const struct shape *shape,
                 void *row) {
    const char *section = reader->section;
    size_t place = reader->row;
    bool understood = true;
    FOR_EACH_FIELD(field, shape) {
        if (field->omitted && !present(object, field->key)) {
            continue;
        }
        understood &= read_field(reader, object, field, row);
        if (field->guard == GUARD_FLAG && present(object, field->key)) {
            FIELD_AT(bool, row, field->other) = true;
        }
        if (field->unknown && !present(object, field->key)) {
            FIELD_AT(bool, row, field->unknown) = true;
        }
        reader->section = section;
        reader->row = place;
    }
    return understood;
}

/* The reader's lower half: JSON values into the fields of profile/fields.h.
 *
 * A key that is absent or null leaves its field empty. A value of the wrong kind sets the problem
 * and does the same, so callers go on, and look at the problem once, at the end. */
#ifndef CLI_READ_FIELDS_H
#define CLI_READ_FIELDS_H

#include "cli/json_file.h"
#include "profile/builder.h"
#include "profile/fields.h"

struct reader {
    struct builder *builder;
    struct problem *problem;
    struct lookup ids;   /* of kernels and regions */
    const char *section; /* where it is, for messages */
    size_t row;          /* from 1; 0 outside a list */
};

void reader_reject(struct reader *reader, const char *key, const char *fault);

/* NULL unless the key has a value of that type. */
json_t *read_typed(struct reader *reader, const json_t *object, const char *key, json_type type);
uint64_t read_number(struct reader *reader, const json_t *object, const char *key, uint64_t absent);
/* The place of the key's word among the labels; `count` for a word from a later release. */
size_t read_label(struct reader *reader, const json_t *object, const char *key,
                  const struct label *labels, size_t count);
struct profile_region *read_path(struct reader *reader, const json_t *object, const char *key);
struct histogram *read_spread(struct reader *reader, const json_t *object, const char *prefix,
                              uint64_t count, uint64_t sum_ns);

/* Where the row with that id is kept. `list` is "kernels" or "regions". */
void **reader_row_with_id(struct reader *reader, const char *list, uint64_t id);

struct json_row {
    const json_t *object;
    uint64_t id; /* its place, if it has none */
    size_t place;
};

/* The objects of a list, in the order of their ids. */
struct json_row *read_rows(struct reader *reader, const json_t *object, const char *key,
                           size_t *count);

/* False if it has a word from a later release, such as a new kind of wait. */
bool read_fields(struct reader *reader, const json_t *object, const struct shape *shape, void *row);

#endif

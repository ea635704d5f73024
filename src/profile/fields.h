/* Each field of a profile, declared once: its JSON key, its place, and how it merges. The writer,
 * the reader and the merge all walk these tables, so a new field is one row in fields.c
 * or in parts/. */
#ifndef PROFILE_FIELDS_H
#define PROFILE_FIELDS_H

#include "profile/profile.h"

enum field_type {
    FIELD_NUMBER,   /* uint64_t */
    FIELD_OPTIONAL, /* uint64_t, of which 0 is written as null */
    FIELD_INT,
    FIELD_FLAG,
    FIELD_NAME,      /* text that is never NULL */
    FIELD_TEXT,      /* text or NULL */
    FIELD_CHOICE,    /* an enum, written as its label's key */
    FIELD_COUNTS,    /* a uint64_t for each label */
    FIELD_LAUNCHES,  /* struct launches; the key is that of its calls */
    FIELD_SERIES,    /* a pointer to a histogram; the key is the prefix of its figures */
    FIELD_REGION,    /* a pointer, written as a path */
    FIELD_WORK,      /* struct profile_work */
    FIELD_REGION_ID, /* a pointer, written as that row's id */
    FIELD_KERNEL_ID, /* the same; NULL is written as null */
    FIELD_OBJECT,    /* `inner` at the offset */
    FIELD_LIST,      /* an array of `inner`, with its size_t count at `other` */
    FIELD_POINTERS,  /* the same, but of pointers */
    FIELD_COLUMNS,   /* a list of ids and numbers, written as an array for each field */
};

enum field_merge {
    MERGE_FIRST,
    MERGE_SUM,
    MERGE_BYTES, /* a sum that stops at MERGE_MOST_BYTES */
    MERGE_MAX,
    MERGE_MIN,
    MERGE_ALL,
    MERGE_ANY,
    MERGE_APART, /* merge.c has a rule of its own */
};

/* What must hold for a value to be written, and not null. */
enum field_guard {
    GUARD_NONE,
    GUARD_FLAG,   /* the bool at `other`, which the reader sets in turn */
    GUARD_TEXT,   /* the text at `other` is not NULL */
    GUARD_REGION, /* the region at `other` is not NULL */
    GUARD_SERIES, /* the histogram at `other` has values */
    GUARD_IDLE,   /* profile_idle_known */
    GUARD_ROWS,   /* the size_t at `other` is not 0 */
};

struct field {
    const char *key;
    size_t offset;
    enum field_type type;
    enum field_merge merge;
    enum field_guard guard;
    size_t other;
    bool omitted; /* where the guard fails, the key is left out and not null */
    /* For numbers whose 0 would be a claim: the offset of a bool that the reader sets if the file
     * has no value. The field is then written as null, and so is any sum with it. */
    size_t unknown;
    const struct label *labels;
    size_t label_count;
    const struct shape *inner;
};

struct shape {
    const struct field *fields;
    size_t count;
    size_t bytes;
};

#define FIELD_AT(type, row, offset) (*(type *)((char *)(row) + (offset)))
#define FOR_EACH_FIELD(name, shape)                                                           \
    for (const struct field *name = (shape)->fields; name < (shape)->fields + (shape)->count; \
         name++)

/* The head comes before the regions and kernels, to which the tail refers. */
extern const struct shape profile_head_shape;
extern const struct shape profile_tail_shape;
/* These lack what points into the tree, and the histograms that share a count with another field.
 */
extern const struct shape region_shape;
extern const struct shape kernel_shape;
extern const struct shape share_shape;
extern const struct shape copies_shape;
extern const struct shape wait_shape;
extern const struct shape gap_shape;
extern const struct shape device_shape;
extern const struct shape timer_shape;
extern const struct shape tracker_shape;
extern const struct shape member_shape;
extern const struct shape process_shape;
extern const struct shape steps_shape;
extern const struct shape hang_shape;

bool field_is_known(const struct field *field, const struct profile *profile, const void *row);
void *field_list_row(const struct field *list, const void *row, size_t index);

#endif

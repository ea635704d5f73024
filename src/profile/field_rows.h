/* The notation of the tables in fields.c and parts/. */
#ifndef PROFILE_FIELD_ROWS_H
#define PROFILE_FIELD_ROWS_H

#include "profile/fields.h"
#include <stddef.h>

/* ROW names the struct of the table being declared. */
#define FIELD(name, member, kind, rule, ...)                                                       \
    {                                                                                              \
        .key = name, .offset = offsetof(ROW, member), .type = FIELD_##kind, .merge = MERGE_##rule, \
        __VA_ARGS__                                                                                \
    }
#define SAME(member, kind, rule, ...) FIELD(#member, member, kind, rule, __VA_ARGS__)
#define IF(kind, member) .guard = GUARD_##kind, .other = offsetof(ROW, member)
#define IF_IDLE .guard = GUARD_IDLE
#define OMITTED .omitted = true
#define UNLESS(member) .unknown = offsetof(ROW, member)
#define LABELS(list) .labels = list, .label_count = LENGTH(list)
#define ROWS(shape, count) .inner = &shape, .other = offsetof(ROW, count)
/* An object in the file whose fields lie in ROW itself. */
#define GROUP(name, shape) \
    { .key = name, .type = FIELD_OBJECT, .inner = &shape }
#define SHAPE(name, ...)                                            \
    const struct shape name = {(const struct field[]){__VA_ARGS__}, \
                               LENGTH(((const struct field[]){__VA_ARGS__})), sizeof(ROW)}

#endif

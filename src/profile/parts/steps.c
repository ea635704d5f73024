/* The fields of the structs in steps.h. */
#include "profile/field_rows.h"

/* clang-format off */
#define ROW struct profile_steps
SHAPE(steps_shape,
    SAME(count, NUMBER, SUM),
    SAME(warmup, NUMBER, MAX),
    SAME(warming_up, FLAG, ANY),
    SAME(data_ns, NUMBER, SUM, IF(FLAG, data_known)),
    SAME(samples, NUMBER, SUM),
    SAME(wall, SERIES, SUM));
#undef ROW
/* clang-format on */

/* The fields of the structs in kernels.h. */
#include "profile/field_rows.h"

/* clang-format off */
#define ROW struct region_part
static SHAPE(region_part_shape,
    SAME(calls, NUMBER, SUM),
    SAME(wall_ns, NUMBER, SUM),
    SAME(sync_ns, NUMBER, SUM));
#undef ROW

#define ROW struct profile_region
SHAPE(region_shape,
    SAME(open, NUMBER, SUM),
    SAME(launches, LAUNCHES, SUM),
    SAME(syncs, NUMBER, SUM),
    SAME(sync_ns, NUMBER, SUM),
    SAME(outside_steps, OBJECT, SUM, .inner = &region_part_shape),
    SAME(idle_ns, NUMBER, SUM, IF_IDLE));
#undef ROW

#define ROW struct profile_kernel
SHAPE(kernel_shape,
    SAME(symbol, NAME, FIRST),
    SAME(name, NAME, FIRST),
    FIELD("calls", launches, LAUNCHES, SUM),
    SAME(too_short, NUMBER, SUM));
#undef ROW

#define ROW struct profile_share
SHAPE(share_shape, FIELD("calls", launches, LAUNCHES, SUM));
#undef ROW

#define ROW struct copies
SHAPE(copies_shape,
    FIELD("calls", work, LAUNCHES, SUM),
    SAME(bytes, NUMBER, SUM));
#undef ROW
/* clang-format on */

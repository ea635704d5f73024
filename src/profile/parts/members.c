/* The fields of the structs in members.h. */
#include "profile/field_rows.h"

/* clang-format off */
#define ROW struct member_region
SHAPE(member_region_shape,
    SAME(wall_ns, NUMBER, SUM),
    SAME(gpu_ns, NUMBER, SUM),
    SAME(launch_ns, NUMBER, SUM),
    SAME(sync_ns, NUMBER, SUM),
    SAME(own_gpu_ns, NUMBER, SUM),
    SAME(own_cpu_ns, NUMBER, SUM));
#undef ROW

#define ROW struct member_kernel
SHAPE(member_kernel_shape, SAME(gpu_ns, NUMBER, SUM));
#undef ROW

#define ROW struct profile_member
SHAPE(member_shape,
    SAME(process, OBJECT, FIRST, .inner = &process_shape),
    SAME(complete, FLAG, FIRST),
    SAME(ended, TEXT, FIRST),
    SAME(wall_ns, NUMBER, FIRST),
    SAME(steps, NUMBER, FIRST),
    SAME(span_ns, NUMBER, FIRST),
    SAME(launches, LAUNCHES, FIRST),
    SAME(collective_calls, NUMBER, FIRST),
    SAME(collective_ns, NUMBER, FIRST),
    SAME(sync_ns, NUMBER, FIRST),
    SAME(own_cpu_ns, NUMBER, FIRST),
    SAME(open_region, REGION, FIRST),
    SAME(hang, OBJECT, FIRST, .inner = &hang_shape, IF(ROWS, hang.work_count)));
#undef ROW
/* clang-format on */

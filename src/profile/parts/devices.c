/* The fields of the structs in devices.h. */
#include "profile/field_rows.h"

/* clang-format off */
#define ROW struct profile_device
SHAPE(device_shape,
    SAME(index, INT, FIRST),
    SAME(name, NAME, FIRST),
    SAME(uuid, TEXT, APART),
    SAME(bus_id, TEXT, APART),
    SAME(estimated, FLAG, ANY),
    SAME(busy_ns, NUMBER, SUM, IF(FLAG, measured)),
    SAME(idle_ns, NUMBER, SUM, IF(FLAG, measured)),
    SAME(copy_only_ns, NUMBER, SUM, IF(FLAG, measured), UNLESS(overlap_unknown)),
    SAME(collective_only_ns, NUMBER, SUM, IF(FLAG, measured), UNLESS(overlap_unknown)),
    FIELD("idle_causes", idle_causes_ns, COUNTS, SUM, LABELS(idle_labels), IF(FLAG, measured),
          UNLESS(causes_unknown)),
    SAME(in_steps, OBJECT, SUM, .inner = &step_device_shape),
    SAME(sensors, OBJECT, APART, .inner = &sensors_shape, IF(ROWS, sensors.point_count)));
#undef ROW
/* clang-format on */

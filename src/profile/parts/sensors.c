/* The fields of the structs in sensors.h. */
#include "profile/field_rows.h"

#define LABEL(constant, key, words) [constant] = {key, words},
const struct label throttle_labels[THROTTLE_COUNT] = {THROTTLES(LABEL)};

/* clang-format off */
#define ROW struct sensor_point
static SHAPE(point_shape,
    SAME(first_ns, NUMBER, FIRST),
    SAME(last_ns, NUMBER, FIRST),
    SAME(readings, NUMBER, FIRST),
    SAME(clock_mhz, OPTIONAL, FIRST),
    SAME(power_mw, OPTIONAL, FIRST),
    SAME(temperature_c, OPTIONAL, FIRST),
    SAME(memory_bytes, OPTIONAL, FIRST),
    SAME(other_processes, NUMBER, FIRST, IF(FLAG, processes_known)),
    SAME(throttled, COUNTS, FIRST, LABELS(throttle_labels), IF(FLAG, throttled_known)));
#undef ROW

#define ROW struct profile_sensors
SHAPE(sensors_shape,
    SAME(max_clock_mhz, OPTIONAL, FIRST),
    SAME(power_limit_mw, OPTIONAL, FIRST),
    SAME(memory_limit_bytes, OPTIONAL, FIRST),
    SAME(latest, OBJECT, FIRST, .inner = &point_shape),
    SAME(history, LIST, FIRST, ROWS(point_shape, point_count)));
#undef ROW
/* clang-format on */

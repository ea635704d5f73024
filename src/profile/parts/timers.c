/* The fields of the structs in timers.h. */
#include "profile/field_rows.h"

/* clang-format off */
#define ROW struct profile_timer
SHAPE(timer_shape,
    SAME(name, NAME, FIRST),
    SAME(running, NUMBER, SUM),
    SAME(gpu_unmeasured, NUMBER, SUM),
    SAME(cpu, SERIES, SUM),
    SAME(gpu, SERIES, SUM));
#undef ROW

#define ROW struct profile_tracker
#define PHASE(constant, name, words)                                                     \
    FIELD(name "_last_ns", last_ns[constant], NUMBER, MAX, IF(SERIES, phases[constant])), \
    FIELD(name, phases[constant], SERIES, SUM),
SHAPE(tracker_shape,
    SAME(name, NAME, FIRST),
    SAME(samples, NUMBER, SUM),
    SAME(steady_samples, NUMBER, SUM, UNLESS(steady_unknown)),
    SAME(steady_ns, NUMBER, SUM, UNLESS(steady_unknown)),
    SAME(done, NUMBER, MIN),
    SAME(total, OPTIONAL, MAX),
    SAME(eta_ns, NUMBER, MAX, IF(FLAG, eta_known)),
    TRACKER_PHASES(PHASE));
#undef ROW
/* clang-format on */

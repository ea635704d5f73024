/* The fields of the structs in steps.h. */
#include "profile/field_rows.h"

/* A bucket's figure for a part is written under that part's id. */
static const struct label part_ids[HISTORY_PARTS] = {{.key = "0"}, {.key = "1"}, {.key = "2"},
                                                     {.key = "3"}, {.key = "4"}, {.key = "5"},
                                                     {.key = "6"}, {.key = "7"}};

/* clang-format off */
#define ROW struct step_figures
#define FIGURES(rule)                                                        \
    SAME(wall_ns, NUMBER, rule),                                             \
    SAME(busy_ns, NUMBER, rule),                                             \
    SAME(idle_ns, NUMBER, rule),                                             \
    FIELD("idle_causes", idle_causes_ns, COUNTS, rule, LABELS(idle_labels)), \
    SAME(kernel_ns, NUMBER, rule),                                           \
    SAME(collective_ns, NUMBER, rule),                                       \
    SAME(copy_ns, NUMBER, rule),                                             \
    SAME(wait_ns, NUMBER, rule),                                             \
    SAME(launch_ns, NUMBER, rule),                                           \
    SAME(launches, NUMBER, rule)
SHAPE(step_figures_shape, FIGURES(SUM));
static SHAPE(deviation_shape, FIGURES(MAX));
#undef ROW

#define ROW struct step_device
SHAPE(step_device_shape,
    SAME(busy_ns, NUMBER, SUM),
    SAME(idle_ns, NUMBER, SUM),
    SAME(copy_only_ns, NUMBER, SUM),
    SAME(collective_only_ns, NUMBER, SUM),
    FIELD("idle_causes", idle_causes_ns, COUNTS, SUM, LABELS(idle_labels)));
#undef ROW

#define ROW struct step_part
static SHAPE(part_shape,
    SAME(name, NAME, FIRST),
    SAME(is_region, FLAG, FIRST));
#undef ROW

#define ROW struct step_bucket
SHAPE(step_bucket_shape,
    SAME(first_step, NUMBER, FIRST),
    SAME(steps, NUMBER, FIRST),
    SAME(start_ns, NUMBER, FIRST),
    SAME(max_ns, NUMBER, FIRST),
    SAME(slow_steps, NUMBER, FIRST),
    SAME(usual_ns, NUMBER, FIRST),
    SAME(sample_step, NUMBER, FIRST),
    SAME(sample_collective_ns, NUMBER, FIRST),
    SAME(mean, OBJECT, FIRST, .inner = &step_figures_shape),
    SAME(parts_ns, COUNTS, FIRST, LABELS(part_ids)));
#undef ROW

#define ROW struct step_event
static SHAPE(event_shape,
    SAME(first_step, NUMBER, FIRST),
    SAME(every, OPTIONAL, FIRST),
    SAME(count, NUMBER, FIRST),
    SAME(start_ns, NUMBER, FIRST),
    SAME(mean, OBJECT, FIRST, .inner = &step_figures_shape),
    SAME(usual, OBJECT, FIRST, .inner = &step_figures_shape),
    SAME(kernel, TEXT, FIRST),
    SAME(region, TEXT, FIRST));
#undef ROW

#define ROW struct profile_steps
SHAPE(steps_shape,
    SAME(count, NUMBER, SUM),
    SAME(source, TEXT, FIRST),
    SAME(warmup, NUMBER, MAX),
    SAME(warming_up, FLAG, ANY),
    SAME(data_ns, NUMBER, SUM, IF(FLAG, data_known)),
    SAME(samples, NUMBER, SUM),
    SAME(wall, SERIES, SUM),
    SAME(steady_count, NUMBER, SUM),
    SAME(gpu_known, FLAG, ANY),
    SAME(steady, OBJECT, SUM, .inner = &step_figures_shape),
    SAME(deviation, OBJECT, MAX, .inner = &deviation_shape),
    SAME(startup_ns, NUMBER, SUM),
    SAME(other_ns, NUMBER, SUM),
    SAME(other_every, OPTIONAL, FIRST),
    SAME(lost_count, NUMBER, SUM),
    SAME(inner_repeats, OPTIONAL, MAX),
    SAME(parts, LIST, FIRST, ROWS(part_shape, part_count)),
    SAME(events, LIST, FIRST, ROWS(event_shape, event_count)),
    SAME(history, LIST, FIRST, ROWS(step_bucket_shape, history_count)));
#undef ROW
/* clang-format on */

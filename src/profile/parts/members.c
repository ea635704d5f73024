/* The fields of the structs in members.h. */
#include "profile/field_rows.h"

#define LABEL(constant, word) [constant] = {.key = word},
const struct label balance_labels[BALANCE_COUNT] = {BALANCES(LABEL)};
const struct label role_labels[ROLE_COUNT] = {ROLES(LABEL)};
#undef LABEL

/* clang-format off */
#define ROW struct profile_balance
SHAPE(balance_shape,
    SAME(verdict, CHOICE, FIRST, LABELS(balance_labels)),
    SAME(communication_ns, NUMBER, FIRST),
    SAME(waiting_ns, NUMBER, FIRST),
    SAME(samples_per_hour, OPTIONAL, FIRST));
#undef ROW

#define ROW struct member_standing
static SHAPE(standing_shape,
    SAME(role, CHOICE, FIRST, LABELS(role_labels)),
    SAME(group, OPTIONAL, FIRST),
    SAME(late_ns, NUMBER, FIRST));
#undef ROW

#define ROW struct member_region
static SHAPE(member_region_shape,
    FIELD("id", region, REGION_ID, FIRST),
    SAME(wall_ns, NUMBER, SUM),
    SAME(gpu_ns, NUMBER, SUM),
    SAME(launch_ns, NUMBER, SUM),
    SAME(sync_ns, NUMBER, SUM),
    SAME(own_gpu_ns, NUMBER, SUM),
    SAME(own_cpu_ns, NUMBER, SUM),
    SAME(steps_wall_ns, NUMBER, SUM),
    SAME(steps_gpu_ns, NUMBER, SUM),
    SAME(workers_cpu_ns, NUMBER, SUM),
    SAME(longest_ns, NUMBER, FIRST));
#undef ROW

#define ROW struct member_kernel
static SHAPE(member_kernel_shape,
    FIELD("id", kernel, KERNEL_ID, FIRST),
    SAME(gpu_ns, NUMBER, SUM));
#undef ROW

#define ROW struct member_main_kernel
static SHAPE(main_kernel_shape,
    SAME(work, WORK, FIRST),
    SAME(calls, NUMBER, FIRST),
    SAME(gpu_ns, NUMBER, FIRST));
#undef ROW

#define ROW struct member_work
static SHAPE(work_shape,
    SAME(steps, NUMBER, FIRST),
    SAME(wall_ns, NUMBER, FIRST),
    SAME(compute_ns, NUMBER, FIRST),
    SAME(collective_ns, NUMBER, FIRST),
    SAME(mixed_ns, NUMBER, FIRST),
    SAME(cpu_ns, NUMBER, FIRST),
    SAME(launch_ns, NUMBER, FIRST),
    SAME(loader_ns, NUMBER, FIRST),
    SAME(backward_ns, NUMBER, FIRST),
    SAME(unnamed_ns, NUMBER, FIRST),
    SAME(peers_ns, NUMBER, FIRST));
#undef ROW

#define ROW struct member_bucket
static SHAPE(bucket_shape,
    SAME(first_step, NUMBER, FIRST),
    SAME(steps, NUMBER, FIRST),
    SAME(wall_ns, NUMBER, FIRST),
    SAME(max_ns, NUMBER, FIRST),
    SAME(compute_ns, NUMBER, FIRST),
    SAME(collective_ns, NUMBER, FIRST),
    SAME(sample_ns, NUMBER, FIRST));
#undef ROW

#define ROW struct member_device
static SHAPE(member_device_shape,
    SAME(index, INT, FIRST),
    SAME(uuid, TEXT, FIRST),
    SAME(bus_id, TEXT, FIRST),
    SAME(clock_mhz, OPTIONAL, FIRST));
#undef ROW

#define ROW struct profile_member
SHAPE(member_shape,
    SAME(process, OBJECT, FIRST, .inner = &process_shape),
    SAME(complete, FLAG, FIRST),
    SAME(ended, TEXT, FIRST),
    SAME(wall_ns, NUMBER, FIRST),
    SAME(steps, NUMBER, FIRST),
    SAME(span_ns, NUMBER, FIRST),
    SAME(samples, NUMBER, FIRST),
    SAME(launches, LAUNCHES, FIRST),
    SAME(collective_calls, NUMBER, FIRST),
    SAME(collective_ns, NUMBER, FIRST),
    SAME(sync_ns, NUMBER, FIRST),
    SAME(own_cpu_ns, NUMBER, FIRST),
    SAME(unfinished_wait_ns, NUMBER, FIRST),
    SAME(open_region, REGION, FIRST),
    SAME(hang, OBJECT, FIRST, .inner = &hang_shape, IF(ROWS, hang.work_count)),
    SAME(workers, NUMBER, FIRST),
    SAME(device, OBJECT, FIRST, .inner = &member_device_shape),
    SAME(work, OBJECT, FIRST, .inner = &work_shape),
    SAME(standing, OBJECT, APART, .inner = &standing_shape),
    SAME(main_kernels, LIST, FIRST, ROWS(main_kernel_shape, main_kernel_count)),
    SAME(history, LIST, FIRST, ROWS(bucket_shape, history_count)),
    SAME(findings, LIST, FIRST, ROWS(finding_shape, finding_count)),
    /* An object for each rank and kernel would make a file ten times as large. */
    SAME(regions, COLUMNS, FIRST, ROWS(member_region_shape, region_count)),
    SAME(kernels, COLUMNS, FIRST, ROWS(member_kernel_shape, kernel_count)));
#undef ROW
/* clang-format on */

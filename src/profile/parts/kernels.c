/* The fields of the structs in kernels.h. */
#include "profile/field_rows.h"
#include <string.h>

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
    SAME(step_deviation_ns, OPTIONAL, MAX),
    SAME(in_graph_calls, OPTIONAL, SUM),
    SAME(in_graph_ns, OPTIONAL, SUM),
    SAME(idle_ns, NUMBER, SUM, IF_IDLE));
#undef ROW

#define ROW struct profile_kernel
SHAPE(kernel_shape,
    SAME(symbol, NAME, FIRST),
    SAME(name, NAME, FIRST),
    SAME(twin, OPTIONAL, FIRST),
    FIELD("calls", launches, LAUNCHES, SUM),
    SAME(step_deviation_ns, OPTIONAL, MAX),
    SAME(too_short, NUMBER, SUM),
    SAME(collective, FLAG, ANY),
    SAME(holds_collective, FLAG, ANY),
    SAME(split_ns, OPTIONAL, SUM),
    SAME(split_collective_ns, OPTIONAL, SUM),
    SAME(graph_nodes, NUMBER, FIRST, IF(REGION, graph_region), OMITTED),
    SAME(graph_region, REGION, FIRST, IF(REGION, graph_region), OMITTED));
#undef ROW

#define ROW struct profile_share
SHAPE(share_shape,
    SAME(kernel, KERNEL_ID, APART),
    FIELD("calls", launches, LAUNCHES, SUM));
#undef ROW

#define ROW struct copies
SHAPE(copies_shape,
    FIELD("calls", work, LAUNCHES, SUM),
    SAME(bytes, NUMBER, BYTES));
#undef ROW
/* clang-format on */

bool kernel_is_graph(const struct profile_kernel *kernel) {
    return strncmp(kernel->symbol, "graph ", strlen("graph ")) == 0;
}

struct time_split kernel_time_split(const struct profile_kernel *kernel, uint64_t gpu_ns) {
    if (kernel && kernel->collective) {
        return (struct time_split){.collective_ns = gpu_ns};
    }
    if (!kernel || !kernel->holds_collective) {
        return (struct time_split){.compute_ns = gpu_ns};
    }
    uint64_t whole_ns = greater(greater(kernel->launches.gpu_ns, kernel->split_ns), 1);
    uint64_t known_ns = (uint64_t)((unsigned __int128)gpu_ns * kernel->split_ns / whole_ns);
    uint64_t collective_ns =
        (uint64_t)((unsigned __int128)gpu_ns *
                   lesser(kernel->split_collective_ns, kernel->split_ns) / whole_ns);
    return (struct time_split){known_ns - collective_ns, collective_ns, gpu_ns - known_ns};
}

/* The fields of the structs in process.h. */
#include "profile/field_rows.h"

/* clang-format off */
#define ROW struct profile_process
SHAPE(process_shape,
    SAME(pid, INT, FIRST),
    SAME(host, NAME, FIRST),
    SAME(command, NAME, FIRST),
    SAME(started_unix_ms, OPTIONAL, MIN),
    SAME(written_unix_ms, OPTIONAL, MAX),
    SAME(rank, NUMBER, FIRST, IF(FLAG, ranked)),
    SAME(world_size, OPTIONAL, MAX),
    SAME(job, TEXT, FIRST),
    SAME(master, TEXT, FIRST),
    SAME(parent_pid, OPTIONAL, FIRST),
    SAME(worker, FLAG, FIRST),
    SAME(rank_inherited, FLAG, FIRST),
    SAME(place, TEXT, FIRST),
    SAME(start_ticks, OPTIONAL, FIRST));
#undef ROW
/* clang-format on */

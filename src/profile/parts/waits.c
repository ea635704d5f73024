/* The fields of the structs in waits.h. */
#include "profile/field_rows.h"

/* clang-format off */
#define ROW struct profile_wait
SHAPE(wait_shape,
    SAME(kind, CHOICE, FIRST, LABELS(wait_labels)),
    SAME(region, REGION, FIRST),
    SAME(after, WORK, FIRST),
    SAME(bytes, NUMBER, BYTES),
    SAME(other_thread, FLAG, FIRST),
    SAME(unfinished, FLAG, FIRST),
    SAME(at, OBJECT, FIRST, .inner = &frame_shape, IF(TEXT, at.function)),
    SAME(calls, NUMBER, SUM),
    SAME(wait_ns, NUMBER, SUM),
    SAME(max_ns, NUMBER, MAX));
#undef ROW

#define ROW struct profile_gap
SHAPE(gap_shape,
    SAME(before, WORK, FIRST),
    SAME(after, WORK, FIRST),
    SAME(count, NUMBER, SUM),
    SAME(idle_ns, NUMBER, SUM),
    SAME(max_ns, NUMBER, MAX));
#undef ROW

#define ROW struct profile_stuck_work
static SHAPE(stuck_work_shape,
    SAME(work, WORK, FIRST),
    SAME(region, REGION, FIRST),
    SAME(device, INT, FIRST),
    SAME(stream, NUMBER, FIRST),
    SAME(pending_ns, NUMBER, FIRST),
    SAME(certain, FLAG, FIRST));
#undef ROW

#define ROW struct profile_stuck_thread
static SHAPE(stuck_thread_shape,
    SAME(tid, NUMBER, FIRST),
    SAME(region, REGION, FIRST),
    SAME(in, TEXT, FIRST),
    SAME(in_ns, NUMBER, FIRST, IF(TEXT, in)),
    SAME(frames, LIST, FIRST, ROWS(frame_shape, frame_count)));
#undef ROW

#define ROW struct profile_hang
SHAPE(hang_shape,
    SAME(work, LIST, FIRST, ROWS(stuck_work_shape, work_count)),
    SAME(threads, LIST, FIRST, ROWS(stuck_thread_shape, thread_count)));
#undef ROW
/* clang-format on */

#include "state/wait_table.h"

#include "base/hooks.h"
#include "state/admission.h"

/* Enough for a main thread and its helpers, without a server's every thread being read. */
#define THREADS_ASKED 8
/* The last rows go to waits that come late and often. */
#define RESERVED_ROWS (WAIT_LIMIT / 8)

static struct admission latecomers;
struct table wait_rows = TABLE_OF(struct wait_row, WAIT_LIMIT, MIB * 3 / 4);
struct wait_row folded_waits[2][WAIT_KIND_COUNT];

/* Each context has default streams of its own under the same handles. */
static void consider(struct awaited *best, const struct thread_state *state, CUstream stream,
                     CUcontext context) {
    for (const struct latest_work *latest = state->latest; latest < state->latest + LATEST_STREAMS;
         latest++) {
        struct awaited work = {LOAD(latest->kernel), LOAD(latest->region), LOAD(latest->bytes),
                               LOAD(latest->stream), LOAD(latest->at_ns)};
        CUcontext theirs = LOAD(latest->context);
        bool elsewhere = context && theirs && theirs != context;
        if (work.kernel && !elsewhere && (!stream || work.stream == stream) &&
            (!best->kernel || work.at_ns > best->at_ns)) {
            *best = work;
        }
    }
}

struct awaited wait_target(const struct thread_state *state, CUstream stream) {
    struct awaited best = {0};
    CUcontext context = state && (!stream || driver_stream_is_default(stream))
                            ? LOAD(state->streams.current)
                            : NULL;
    if (state) {
        consider(&best, state, stream, context);
    }
    for (size_t i = 0;
         stream != CU_STREAM_PER_THREAD && i < THREADS_ASKED && i < thread_state_count(); i++) {
        if (thread_state_at(i) && thread_state_at(i) != state) {
            consider(&best, thread_state_at(i), stream, context);
        }
    }
    return best;
}

struct wait_row *wait_row_for(const struct thread_state *state, enum wait_kind kind,
                              struct awaited awaited) {
    struct region *region = state ? LOAD(state->regions.current) : NULL;
    bool other_thread = !state || state != LOAD(main_thread);
    uint64_t bytes = awaited.bytes;
    struct wait_sort sort = {
        (uint8_t)kind, other_thread && !region,
        (uint8_t)(bytes <= 16 ? bytes : 80 - (unsigned)__builtin_clzll(bytes) / 8)};
    struct key key = {region, awaited.kernel, (const char *)&sort, sizeof sort, 0};
    struct wait_row *row = table_find(&wait_rows, key);
    if (!row && (LOAD(wait_rows.ids_used) < WAIT_LIMIT - RESERVED_ROWS ||
                 admission_grants(&latecomers, &key, NO_FAMILY, RESERVED_ROWS))) {
        row = table_add(&wait_rows, key);
    }
    if (!row) {
        count_note(NOTE_FOLDED_WAITS);
    }
    return row ? row : &folded_waits[other_thread][kind];
}

static void clear_row(struct wait_row *row) {
    if (row) {
        STORE(row->calls, 0);
        STORE(row->wait_ns, 0);
        STORE(row->max_ns, 0);
        STORE(row->bytes, 0);
    }
}

void waits_clear(void) {
    for (uint32_t id = 0; id < LOAD(wait_rows.ids_used); id++) {
        clear_row(table_at(&wait_rows, id));
    }
    for (size_t kind = 0; kind < WAIT_KIND_COUNT; kind++) {
        clear_row(&folded_waits[0][kind]);
        clear_row(&folded_waits[1][kind]);
    }
}

static void reset_after_fork(void) {
    table_release(&wait_rows);
    admission_clear(&latecomers);
    memset(folded_waits, 0, sizeof folded_waits);
}
AFTER_FORK(reset_after_fork);

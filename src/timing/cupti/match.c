#include "timing/cupti/match.h"

#include "base/wait.h"
#include "collect/collector.h"
#include "device/capture.h"
#include "timing/cupti/buffers.h"
#include "timing/cupti/results.h"
#include "usage/spans.h"
#include <errno.h>
#include <stdlib.h>

/* Well under the room in the table of arrivals. */
#define RECORDS_PER_PASS 8192
#define STREAM_MEMORY 1024
#define WORK_WAIT_NS (1500 * MS_NS)
#define READ_WAIT_NS (500 * MS_NS)
#define CLOSE_WAIT_NS (250 * MS_NS)
#define WAIT_STEP_NS (500 * US_NS)

static struct {
    bool all_read; /* no more records will come */
    bool last;
    uint16_t flushes;
    uint32_t mark;
    uint32_t passed_mark;
    uint64_t dropped_at_ns;
    size_t waiting;
} pass;

/* A cache: a stream that is pushed out may be settled out of order, and a loss in it seen late. */
static struct stream_progress {
    uint64_t serial;
    CUstream stream;
    uint32_t life;
    uint32_t stalled_in;      /* the pass that set the next field */
    uint64_t stalled_from_ns; /* when the earliest work that is not complete was launched */
    uint64_t recorded_to_ns;  /* when the latest work that has a record was */
} progress[STREAM_MEMORY];

static _Atomic uint32_t passes_begun;
static _Atomic uint32_t last_pass_with_nothing_left;

static void take(const struct cupti_record *record) {
    uint8_t epoch;
    if (!cupti_was_armed_for(record->correlation, &epoch)) {
        return;
    }
    struct arrival *arrival = arrival_get(record->correlation);
    if (record->end_ns == 0) {
        arrival->lacks_times = true;
        return;
    }
    bool first = arrival->end_ns == 0;
    arrival->start_ns =
        first || record->start_ns < arrival->start_ns ? record->start_ns : arrival->start_ns;
    arrival->end_ns = record->end_ns > arrival->end_ns ? record->end_ns : arrival->end_ns;
    if (record->graph_kernel) {
        if (LOAD(settled_epoch) != LOAD(control.epoch)) {
            settle_all(); /* it clears the figures from before a reset */
        }
        if (epoch == (uint8_t)LOAD(settled_epoch)) {
            kernel_add_in_graph(record->graph_kernel, record->end_ns - record->start_ns);
        }
    }
}

void activity_begin_pass(bool last) {
    atomic_fetch_add(&passes_begun, 1);
    enum cupti_state state = atomic_load(&cupti_state);
    bool ours = state == CUPTI_RUNNING || state == CUPTI_LEAVING;
    pass.waiting = 0;
    if (pass.last || pass.all_read || (!ours && state != CUPTI_STOPPED)) {
        return;
    }
    pass.last = last;
    /* CUPTI's headers don't promise that a flush leaves another thread's capture intact. */
    if (ours && (last || LOAD(captures_open) == 0)) {
        pass.dropped_at_ns = cupti_flush(last) ? clock_now_ns() : pass.dropped_at_ns;
        pass.flushes++;
        pass.mark = cupti_buffers_mark();
    }
    arrivals_age();
    bool more = cupti_buffers_read(take, last ? SIZE_MAX : RECORDS_PER_PASS);
    pass.passed_mark = cupti_buffers_passed_mark();
    pass.all_read = !ours && !more;
    if (more) {
        collector_wake();
    }
}

void activity_end_pass(void) {
    if (pass.waiting == 0 && (pass.all_read || LOAD(cupti_state) != CUPTI_STOPPED)) {
        STORE(last_pass_with_nothing_left, LOAD(passes_begun));
    }
}

static struct stream_progress *progress_of(const struct batch *batch,
                                           const struct pending_work *work) {
    uint64_t serial = LOAD(batch->serial);
    struct key key = {.first = work->stream,
                      .second = (void *)(uintptr_t)(serial + work->stream_life)};
    struct stream_progress *known = &progress[key_hash(&key) % STREAM_MEMORY];
    if (known->serial != serial || known->stream != work->stream ||
        known->life != work->stream_life) {
        *known = (struct stream_progress){
            .serial = serial, .stream = work->stream, .life = work->stream_life};
    }
    if (known->stalled_in != LOAD(passes_begun)) {
        known->stalled_in = LOAD(passes_begun);
        known->stalled_from_ns = UINT64_MAX;
    }
    return known;
}

/* Once work has ended, its records are in buffers that are lent by the end of the next flush. */
static bool has_all_its_records(struct arrival *arrival, bool has_ended) {
    if (has_ended && !arrival->has_ended) {
        arrival->has_ended = true;
        arrival->flushes = pass.flushes;
    }
    if (arrival->has_ended && arrival->mark == 0 && pass.flushes != arrival->flushes) {
        arrival->mark = pass.mark;
    }
    return (arrival->mark != 0 && pass.passed_mark >= arrival->mark) ||
           (arrival->has_ended && (pass.last || pass.all_read));
}

void activity_review(const struct batch *batch, const struct pending_work *work) {
    struct arrival *arrival = arrival_get(work->correlation);
    struct stream_progress *stream = progress_of(batch, work);
    if (arrival->complete) {
        return;
    }
    uint64_t called_ns = work->cpu.called_ns;
    bool has_ended = work->has_ended;
    bool may_be_dropped = pass.dropped_at_ns >= called_ns;
    if (work->is_graph) {
        arrival->complete = has_all_its_records(arrival, has_ended);
        arrival->lacks_times = arrival->lacks_times || may_be_dropped;
    } else {
        /* Only the last flush gives records of work that is still running. */
        bool recorded = arrival->end_ns != 0 || (arrival->lacks_times && !pass.last);
        bool overtaken = stream->recorded_to_ns > work->cpu.returned_ns;
        /* A kernel has one record; a copy may be split into several. */
        arrival->complete =
            (recorded && !kernel_is_copy(work->account.kernel)) ||
            has_all_its_records(arrival, has_ended || recorded || may_be_dropped || overtaken);
    }
    if (arrival->end_ns != 0 && stream->recorded_to_ns < called_ns) {
        stream->recorded_to_ns = called_ns;
    }
    if (!arrival->complete && called_ns < stream->stalled_from_ns) {
        stream->stalled_from_ns = called_ns;
    }
}

/* Idle time is found on the premise that each stream's work is settled in order. */
bool activity_settle(const struct batch *batch, const struct pending_work *work) {
    struct arrival *arrival = arrival_get(work->correlation);
    bool in_turn = pass.last || work->cpu.called_ns <= progress_of(batch, work)->stalled_from_ns;
    if (!(arrival->complete && in_turn) && !pass.all_read) {
        pass.waiting++;
        return false;
    }
    if (arrival->complete && arrival->end_ns != 0 && !arrival->lacks_times) {
        settle_span(batch, work, arrival->start_ns, arrival->end_ns - arrival->start_ns);
    } else {
        settle_lost(work, UNTIMED_CUPTI_LOST);
    }
    arrival_forget(arrival);
    return true;
}

/* Exit handlers run last in, first out. Where CUPTI starts late, as after a capture, it shuts down
 * ahead of the handler that normally reads the last work. */
static void close_before_cupti(void) {
    if (!collector_has_left_driver()) {
        collector_close(deadline_in(WORK_WAIT_NS), deadline_in(WORK_WAIT_NS + CLOSE_WAIT_NS));
    }
}

bool activity_arm(const void *handle, enum handle_kind kind, uint64_t size, uint32_t epoch) {
    if (LOAD(cupti_state) == CUPTI_UNTRIED && cupti_start(arrivals_allocate)) {
        atexit(close_before_cupti);
    }
    /* These copies never reach the GPU, so no record would ever end the wait for them. */
    bool unrecorded = kind == HANDLE_COPY && (size == 0 || kernel_copy_kind(handle) == COPY_HTOH);
    return !unrecorded && cupti_arm((uint8_t)epoch);
}

static void wait_for_collector(uint64_t deadline) {
    uint32_t before = atomic_load(&passes_begun);
    while ((int32_t)(LOAD(last_pass_with_nothing_left) - before) <= 0 &&
           LOAD(collector_state) == COLLECTOR_RUNNING && !deadline_passed(deadline)) {
        collector_wake();
        wait_until(deadline_in(WAIT_STEP_NS));
    }
}

/* The second wait lets the collector finish with CUPTI before its next user may shut it down. */
void activity_give_up(const char *reason) {
    int saved_errno = errno;
    uint64_t deadline = deadline_in(WORK_WAIT_NS);
    if (cupti_leave(reason)) {
        wait_for_collector(deadline);
        bool in_driver = this_thread.in_driver;
        this_thread.in_driver = true; /* CUPTI's own calls are not the program's */
        cupti_stop();
        this_thread.in_driver = in_driver;
        wait_for_collector(deadline_in(READ_WAIT_NS));
    }
    while (LOAD(cupti_state) == CUPTI_LEAVING && !deadline_passed(deadline + READ_WAIT_NS)) {
        wait_until(deadline_in(WAIT_STEP_NS));
    }
    errno = saved_errno;
}

#include "timing/cupti/match.h"

#include "base/wait.h"
#include "device/capture.h"
#include "state/doorbell.h"
#include "timing/cupti/buffers.h"
#include "timing/cupti/hand_over.h"
#include "timing/cupti/results.h"
#include "timing/slot_events.h"
#include "timing/source.h"
#include "usage/spans.h"
#include <stdlib.h>

/* Well under the room in the table of results. */
#define RECORDS_PER_PASS 8192
/* Half of what the buffers hold. A graph that would queue more is timed with events. */
#define QUEUED_NODE_LIMIT 40000
/* So many records in a row without times mean that CUPTI has stopped taking them. */
#define TIMELESS_LIMIT 64
#define SHUTDOWN_WAIT_NS SECOND_NS
#define STREAM_MEMORY 1024

static struct {
    bool all_read; /* no more records will come */
    bool last;
    uint16_t flushes;
    uint32_t mark;
    uint32_t passed_mark;
    uint64_t dropped_at_ns;
    size_t waiting;
    size_t timeless; /* the latest records in a row that had no times */
} pass;

/* A cache. If a stream loses its entry, its work may be handed in out of order, and a lost record
 * of it is noticed later. */
static struct stream_progress {
    uint64_t serial;
    CUstream stream;
    uint32_t life;
    uint32_t stalled_in;      /* the pass that set the next field */
    uint64_t stalled_from_ns; /* when the earliest work that is not complete was launched */
    uint64_t recorded_to_ns;  /* when the latest work that has a record was */
} progress[STREAM_MEMORY];

static counter queued_nodes;
static _Atomic bool shutting_down, pass_in_cupti;
static _Atomic uint32_t passes_begun;
static _Atomic uint32_t last_pass_with_nothing_left;

static void take(const struct cupti_record *record) {
    pass.timeless = record->end_ns == 0 ? pass.timeless + 1 : 0;
    if (!cupti_was_armed_for(record->correlation)) {
        return;
    }
    struct cupti_result *result = cupti_result_get(record->correlation);
    if (record->end_ns == 0) {
        result->lacks_times = true;
        return;
    }
    bool first = result->end_ns == 0;
    result->start_ns =
        first || record->start_ns < result->start_ns ? record->start_ns : result->start_ns;
    result->end_ns = record->end_ns > result->end_ns ? record->end_ns : result->end_ns;
    result->records++;
    if (record->graph_kernel && !inside_hold(&result->inside, record)) {
        result->lacks_inside = true;
    }
}

/* The `last` pass takes what CUPTI has even if other work is still running. */
static void begin_pass(bool last) {
    atomic_fetch_add(&passes_begun, 1);
    enum cupti_state state = atomic_load(&cupti_state);
    bool ours = state == CUPTI_RUNNING || state == CUPTI_LEAVING;
    pass.waiting = 0;
    if (atomic_load(&shutting_down) || pass.last || pass.all_read ||
        (!ours && state != CUPTI_STOPPED)) {
        return;
    }
    pass.last = last;
    /* CUPTI's headers don't promise that a flush leaves another thread's capture intact. */
    if (ours && (last || !capture_seen_open())) {
        pass.dropped_at_ns = cupti_flush(last) ? clock_now_ns() : pass.dropped_at_ns;
        pass.flushes++;
        pass.mark = cupti_buffers_mark();
    }
    cupti_results_age();
    bool more = cupti_buffers_read(take, last ? SIZE_MAX : RECORDS_PER_PASS);
    pass.passed_mark = cupti_buffers_passed_mark();
    pass.all_read = !ours && !more;
    if (pass.timeless >= TIMELESS_LIMIT && !last && !capture_seen_open() &&
        cupti_leave("CUPTI has stopped giving times")) {
        cupti_stop();
        more = true;
    }
    if (more) {
        collector_wake();
    }
}

static void end_pass(void) {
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

/* CUPTI may deliver a record one flush after its work ends. So wait for one more flush, and then
 * until every buffer that CUPTI held at that moment has been read. */
static bool has_all_its_records(struct cupti_result *result, bool has_ended) {
    if (has_ended && !result->has_ended) {
        result->has_ended = true;
        result->flushes = pass.flushes;
    }
    if (result->has_ended && result->mark == 0 && pass.flushes != result->flushes) {
        result->mark = pass.mark;
    }
    return (result->mark != 0 && pass.passed_mark >= result->mark) ||
           (result->has_ended && (pass.last || pass.all_read));
}

static uint32_t nodes_of(const struct kernel *row) {
    const struct graph *graph = row ? LOAD(row->graph) : NULL;
    return graph ? graph->nodes : 0;
}

static void review(const struct batch *batch, const struct pending_work *work) {
    struct cupti_result *result = cupti_result_get(work->correlation);
    struct stream_progress *stream = progress_of(batch, work);
    if (result->complete) {
        return;
    }
    uint64_t called_ns = work->cpu.called_ns;
    bool has_ended = work->has_ended;
    bool may_be_dropped = pass.dropped_at_ns >= called_ns;
    if (work->is_graph) {
        result->complete = has_all_its_records(result, has_ended);
        bool has_every_node = result->records == nodes_of(work->account.kernel);
        result->lacks_times |= result->complete && may_be_dropped && !has_every_node;
    } else {
        /* Only the last flush gives records of work that is still running. */
        bool recorded = result->end_ns != 0 || (result->lacks_times && !pass.last);
        bool overtaken = stream->recorded_to_ns > work->cpu.returned_ns;
        /* A kernel has one record; a copy may be split into several. */
        result->complete =
            (recorded && !kernel_is_copy(work->account.kernel)) ||
            has_all_its_records(result, has_ended || recorded || may_be_dropped || overtaken);
    }
    if (result->end_ns != 0 && stream->recorded_to_ns < called_ns) {
        stream->recorded_to_ns = called_ns;
    }
    if (!result->complete && called_ns < stream->stalled_from_ns) {
        stream->stalled_from_ns = called_ns;
    }
}

static void count_inside(const struct pending_work *work, const struct cupti_result *result) {
    if (work->epoch != LOAD(collected_epoch)) {
        return;
    }
    if (result->lacks_inside) {
        count_note(NOTE_GRAPHS_UNOPENED);
    } else {
        inside_count(result->inside, work->account.kernel, result->end_ns - result->start_ns);
    }
}

static void take_off_queued(uint64_t nodes) {
    uint64_t queued = LOAD(queued_nodes);
    while (!atomic_compare_exchange_weak(&queued_nodes, &queued, excess(queued, nodes))) {
    }
}

/* Returns whether the work was handed in, as timed or as lost. Each stream's work goes in order,
 * since idle time is found on that premise. */
static bool hand_in(const struct batch *batch, const struct pending_work *work) {
    struct cupti_result *result = cupti_result_get(work->correlation);
    bool in_turn = pass.last || work->cpu.called_ns <= progress_of(batch, work)->stalled_from_ns;
    if (!(result->complete && in_turn) && !pass.all_read) {
        pass.waiting++;
        return false;
    }
    if (result->complete && result->end_ns != 0 && !result->lacks_times) {
        struct finished_work finished = finished_work_of(batch, work);
        span_add(&finished, &(struct span){.start_ns = result->start_ns,
                                           .length_ns = result->end_ns - result->start_ns});
        count_inside(work, result);
    } else {
        span_lost(work, UNTIMED_CUPTI_LOST);
    }
    if (work->is_graph) {
        take_off_queued(nodes_of(work->account.kernel));
    }
    cupti_result_forget(result);
    return true;
}

/* A graph's nodes need not all run, so only an end event tells that there are no more. A hang
 * needs one too, since CUPTI keeps the records of finished work behind the kernel that is stuck. */
static bool needs_end_event(bool is_graph) {
    return is_graph || settings.hang_ns;
}

static bool end_event_fired(const struct batch *batch, struct pending_work *work) {
    if (!needs_end_event(work->is_graph) || slots_are_behind_running(batch, work->stream) ||
        !slots_enter(batch)) {
        return false;
    }
    bool ended = slot_has_ended(batch, work);
    if (!ended) {
        slots_note_running(batch, work->stream);
    }
    return ended;
}

/* All work is reviewed before any is handed in, so that each stream's order is known. CUPTI's
 * records outlive a context. */
void cupti_collect(bool last) {
    static struct batch *batches[BATCH_LIMIT];
    static uint32_t reviewed[BATCH_LIMIT];
    if (last && !backlog_has_unread()) {
        return;
    }
    atomic_store(&pass_in_cupti, true);
    begin_pass(last);
    atomic_store(&pass_in_cupti, false);
    size_t count = backlog_list_in_use(batches);
    for (size_t i = 0; i < count; i++) {
        struct batch *batch = batches[i];
        reviewed[i] = backlog_unread_of(batch, SOURCE_CUPTI);
        for (uint32_t slots = reviewed[i]; slots; slots &= slots - 1) {
            struct pending_work *work = &batch->slots[__builtin_ctz(slots)];
            work->has_ended =
                work->has_ended || batch_context_is_gone(batch) || end_event_fired(batch, work);
            review(batch, work);
        }
    }
    slots_leave();
    for (size_t i = 0; i < count; i++) {
        for (uint32_t slots = reviewed[i]; slots; slots &= slots - 1) {
            const struct pending_work *work = &batches[i]->slots[__builtin_ctz(slots)];
            if (hand_in(batches[i], work)) {
                backlog_mark_read(batches[i], work);
            }
        }
    }
    spans_flush();
    end_pass();
}

/* The exit's wait for the collector has a deadline, so the collector may still be running when
 * CUPTI shuts down. A flush after that would crash. */
static void keep_collector_out(void) {
    atomic_store(&shutting_down, true);
    uint64_t deadline = deadline_in(SHUTDOWN_WAIT_NS);
    while (LOAD(cupti_state) != CUPTI_REFUSED && atomic_load(&pass_in_cupti) &&
           !deadline_passed(deadline)) {
        wait_until(deadline_in(CUPTI_WAIT_STEP_NS));
    }
}

/* CUPTI writes the records anyway, and may drop them, but the graph keeps its time. */
static bool has_room_for(const void *graph) {
    return LOAD(queued_nodes) + nodes_of(handle_graph_row(graph)) <= QUEUED_NODE_LIMIT &&
           !cupti_buffers_are_scarce();
}

static bool arm(const struct submission *work) {
    /* Exit handlers run last in, first out. Where CUPTI starts late, as after a capture, it would
     * shut down ahead of the handler that normally reads the last work. */
    if (LOAD(cupti_state) == CUPTI_UNTRIED && cupti_start(cupti_results_allocate) &&
        LOAD(source_exit_handler)) {
        atexit(keep_collector_out);
        atexit(LOAD(source_exit_handler));
    }
    /* These copies never reach the GPU, so no record would ever end the wait for them. */
    bool unrecorded = work->kind == HANDLE_COPY &&
                      (work->size == 0 || kernel_copy_kind(work->handle) == COPY_HTOH);
    if (work->kind == HANDLE_GRAPH && LOAD(cupti_state) == CUPTI_RUNNING &&
        !has_room_for(work->handle)) {
        count_note(NOTE_GRAPHS_UNOPENED);
        collector_wake();
        return false;
    }
    return !unrecorded && cupti_arm();
}

bool cupti_begin(struct submission *work, const struct batch *batch, struct pending_work *slot) {
    if (needs_end_event(work->kind == HANDLE_GRAPH) && !slot_require_events(work, batch, slot)) {
        return false;
    }
    bool armed;
    AS_SETUP(work, armed = arm(work));
    if (armed) {
        submission_begin_timing(work);
    }
    return armed;
}

bool cupti_end(struct submission *work, struct pending_work *slot) {
    slot->correlation = cupti_correlation();
    if (slot->correlation == 0) {
        AS_SETUP(work, cupti_give_up("CUPTI did not see a call"));
        return false;
    }
    if (needs_end_event(work->kind == HANDLE_GRAPH) &&
        !slot_record(slot->events[EVENT_END], work->stream)) {
        return false;
    }
    if (work->kind == HANDLE_GRAPH) {
        counter_add(&queued_nodes, nodes_of(handle_graph_row(work->handle)));
    }
    return true;
}

bool cupti_wait_for_collector(uint64_t deadline) {
    uint32_t before = atomic_load(&passes_begun);
    while ((int32_t)(LOAD(last_pass_with_nothing_left) - before) <= 0) {
        if (LOAD(collector_state) != COLLECTOR_RUNNING || deadline_passed(deadline)) {
            return false;
        }
        collector_wake();
        wait_until(deadline_in(CUPTI_WAIT_STEP_NS));
    }
    return true;
}

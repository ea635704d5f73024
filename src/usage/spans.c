#include "usage/spans.h"

#include "base/clock.h"
#include "base/hooks.h"
#include "base/sort.h"
#include "state/budget.h"
#include "state/trace.h"
#include "usage/busy.h"
#include "usage/estimate/drain.h"

#define STREAM_END_LIMIT 1024
#define QUEUE_ROOM (3 * (size_t)SPAN_QUEUE_LIMIT)

/* Where each stream's latest span ended. A cache: without an entry, the stream's next work is taken
 * to start as early as its launch. */
struct stream_end {
    struct stream_name name;
    uint64_t end_ns;
    uint64_t returned_ns; /* of that work's launch */
};

/* Room for the timed spans of one flush, those that wait for the estimates before them, and those
 * estimates. `ordered` points to each place once, the first `queued` of them in use. */
static struct queue {
    struct queued_span spans[QUEUE_ROOM];
    struct queued_span *ordered[QUEUE_ROOM];
} * queue;
static struct arena memory = {.quota_bytes = sizeof *queue + ARENA_CHUNK_BYTES};
static size_t queued;
static size_t added; /* since the last flush */
static struct stream_end stream_ends[STREAM_END_LIMIT];

static struct stream_name stream_of(const struct batch *batch, const struct pending_work *work) {
    const void *stream = work->stream;
    return (struct stream_name){LOAD(batch->serial),
                                stream == CU_STREAM_PER_THREAD ? batch->thread : stream,
                                work->stream_life};
}

struct finished_work finished_work_of(const struct batch *batch, const struct pending_work *work) {
    return (struct finished_work){*work, stream_of(batch, work), batch->thread, batch->device,
                                  backlog_ticket(batch, work)};
}

static struct stream_end *end_of(struct stream_name name) {
    return &stream_ends[stream_name_hash(name) % STREAM_END_LIMIT];
}

static void lower(uint64_t *bound_ns, uint64_t ns) {
    *bound_ns = ns < *bound_ns ? ns : *bound_ns;
}

/* Visits the first unread work on each stream of each batch, with the earliest that it can start.
 */
static void visit_unread(void (*visit)(const struct batch *, const struct pending_work *,
                                       uint64_t start_ns, void *),
                         void *argument) {
    for (size_t i = 0; i < backlog_batch_count(); i++) {
        const struct batch *batch = backlog_batch_at(i);
        CUstream seen = NULL;
        uint32_t slots = backlog_unread(batch);
        slots &= slots && !LOAD(batch->has_many_streams) ? -slots : UINT32_MAX;
        for (; slots; slots &= slots - 1) {
            const struct pending_work *work = &batch->slots[__builtin_ctz(slots)];
            if (work->stream != seen) {
                const struct stream_end *cached = end_of(stream_of(batch, work));
                /* Another thread's later work on the stream may have been read first. */
                bool follows = stream_name_equal(cached->name, stream_of(batch, work)) &&
                               work->cpu.before_ns >= cached->returned_ns;
                visit(batch, work, greater(follows ? cached->end_ns : 0, work->cpu.before_ns),
                      argument);
                seen = work->stream;
            }
        }
    }
}

static void lower_horizon(const struct batch *batch, const struct pending_work *work,
                          uint64_t start_ns, void *horizons_ns) {
    (void)work;
    lower((uint64_t *)horizons_ns + batch->device, start_ns);
}

/* For each device, the earliest that work which has not been read can start. The threads are read
 * before the backlog, since a thread clears its mark only once its work is in the backlog. */
static void find_horizons(uint64_t horizons_ns[DEVICE_LIMIT]) {
    uint64_t common_ns = clock_now_ns();
    for (size_t i = 0; i < thread_state_count(); i++) {
        const struct thread_state *state = thread_state_at(i);
        lower(&common_ns, state ? LOAD(state->call.bracket_since_ns) - 1 : UINT64_MAX);
    }
    for (size_t device = 0; device < DEVICE_LIMIT; device++) {
        horizons_ns[device] = common_ns;
    }
    visit_unread(lower_horizon, horizons_ns);
    drain_lower_horizons(horizons_ns);
}

static struct gpu_work gpu_work_of(const struct finished_work *finished, const struct span *span) {
    const struct pending_work *work = &finished->work;
    return (struct gpu_work){.start_ns = span->start_ns,
                             .end_ns = span->start_ns + span->length_ns,
                             .kernel = work->account.kernel,
                             .region = work->account.region,
                             .thread = idle_thread_for(finished->thread, work->in_own_region),
                             .called_ns = work->cpu.called_ns,
                             .returned_ns = work->cpu.returned_ns,
                             .lead_in = work->lead_in,
                             .waited_ever_ns = work->waited_ever_ns,
                             .launcher = (uint16_t)finished->thread->index,
                             .own_cpu_ns = work->own_ns,
                             .own_gpu_ns = (uint32_t)(2 * span->event_ns),
                             .slack_ns = span->slack_ns < UINT32_MAX ? (uint32_t)span->slack_ns
                                                                     : UINT32_MAX,
                             .before_reset = work->epoch != LOAD(collected_epoch),
                             .after_loss = work->after_loss && budget_has_left_out(),
                             .realigned = span->realigned,
                             .pause_count = work->pause_count};
}

static bool started_earlier(const void *left, const void *right) {
    const struct queued_span *a = left;
    const struct queued_span *b = right;
    return a->work.start_ns != b->work.start_ns     ? a->work.start_ns < b->work.start_ns
           : a->work.called_ns != b->work.called_ns ? a->work.called_ns < b->work.called_ns
                                                    : a->work.end_ns < b->work.end_ns;
}

static bool has_queue(void) {
    if (!queue && (queue = arena_alloc(&memory, sizeof *queue))) {
        for (size_t i = 0; i < QUEUE_ROOM; i++) {
            queue->ordered[i] = &queue->spans[i];
        }
    }
    return queue;
}

/* Timed spans that are ahead of the estimates stay, up to `room` of them. */
static void hand_over(size_t room) {
    uint64_t horizons_ns[DEVICE_LIMIT];
    find_horizons(horizons_ns);
    struct queued_span **ordered = queue->ordered;
    sort_pointers(ordered, queued, started_earlier);
    size_t kept = 0;
    for (size_t i = 0; i < queued; i++) {
        struct queued_span *next = ordered[i];
        uint64_t *horizon_ns = &horizons_ns[next->device];
        if (kept < room && !next->work.estimated && drain_is_behind(next->work.returned_ns)) {
            *horizon_ns = lesser(*horizon_ns, next->work.start_ns);
            ordered[i] = ordered[kept];
            ordered[kept++] = next;
        } else {
            next->work.before_reset = next->epoch != LOAD(collected_epoch);
            usage_add(next->device, &next->work, lesser(*horizon_ns, next->work.start_ns));
        }
    }
    for (int device = 0; device < DEVICE_LIMIT; device++) {
        usage_advance(device, horizons_ns[device]);
    }
    queued = kept;
}

static void flush(enum drain_urgency urgency) {
    spans_follow_reset();
    drain_begin(urgency);
    added = 0;
    if ((!queue && !drain_has_calls()) || !has_queue()) {
        return;
    }
    for (bool more = true; more;) {
        for (size_t taken = 0; more && taken < SPAN_QUEUE_LIMIT; taken++) {
            more = drain_next(queue->ordered[queued]);
            queued += more;
        }
        hand_over(more                                             ? 2 * (size_t)SPAN_QUEUE_LIMIT
                  : budget_has_left_out() && urgency != DRAIN_LAST ? SPAN_QUEUE_LIMIT
                                                                   : 0);
    }
}

void spans_flush(void) {
    flush(DRAIN_AS_USUAL);
}

void spans_flush_all(void) {
    flush(DRAIN_ALL_PLACED);
}

void span_add(const struct finished_work *finished, const struct span *span) {
    const struct pending_work *work = &finished->work;
    if (added++ == SPAN_QUEUE_LIMIT) {
        spans_flush();
        added = 1;
    }
    spans_follow_reset();
    if (work->epoch == LOAD(collected_epoch)) {
        trace_work(work->trace_id, finished->device, work->stream, span->start_ns, span->length_ns);
        counter_add_own(&collected_by_cupti,
                        work->source == SOURCE_CUPTI && !kernel_is_copy(work->account.kernel));
        counter_add_own(&collected_event_ns, 2 * span->event_ns);
        counter_add_own(&work->account.kernel->too_short, span->quality != SPAN_MEASURED);
        account_add_gpu_time(&work->account, span->length_ns);
    }
    *end_of(finished->stream) = (struct stream_end){
        finished->stream, span->start_ns + span->length_ns, work->cpu.returned_ns};
    struct gpu_work placed = gpu_work_of(finished, span);
    drain_learn(finished->ticket, &placed);
    if (has_queue()) {
        *queue->ordered[queued++] = (struct queued_span){placed, finished->device, work->epoch};
    }
}

/* Work that never ended has no length, but its device was not idle while other streams went on. */
static void add_unfinished(const struct batch *batch, const struct pending_work *work,
                           uint64_t start_ns, void *unused) {
    (void)unused;
    const struct device_usage *usage = usage_of(batch->device);
    start_ns = greater(start_ns, work->cpu.returned_ns);
    if (usage && start_ns < usage->latest_end_ns) {
        struct finished_work unfinished = finished_work_of(batch, work);
        struct span span = {.start_ns = start_ns, .length_ns = usage->latest_end_ns - start_ns};
        struct gpu_work busy = gpu_work_of(&unfinished, &span);
        usage_add(batch->device, &busy, 0);
    }
}

void spans_flush_last(void) {
    flush(DRAIN_LAST);
    visit_unread(add_unfinished, NULL);
    for (int device = 0; device < DEVICE_LIMIT; device++) {
        usage_advance(device, UINT64_MAX);
    }
}

void span_lost(const struct pending_work *work, enum untimed_reason reason) {
    if (work->epoch != LOAD(control.epoch)) {
        return;
    }
    if (kernel_is_copy(work->account.kernel)) {
        counter_add(&process_counts.untimed_copies, 1);
    } else {
        count_untimed(reason);
    }
}

static void reset_after_fork(void) {
    queue = NULL;
    queued = added = 0;
    arena_release(&memory);
}
AFTER_FORK(reset_after_fork);

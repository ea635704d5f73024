#include "usage/spans.h"

#include "base/clock.h"
#include "base/hooks.h"
#include "base/sort.h"
#include "state/trace.h"
#include "usage/busy.h"
#include "usage/calls.h"
#include "usage/observers.h"

#define STREAM_END_LIMIT 1024

struct queued_work {
    struct gpu_work work;
    int device;
    uint32_t epoch;
};

/* Where each stream's latest span ended. A cache: without an entry, the stream's next work is taken
 * to start as early as its launch. */
struct stream_end {
    struct stream_name name;
    uint64_t end_ns;
    uint64_t returned_ns; /* of that work's launch */
};

_Atomic uint32_t collected_epoch;
counter collected_event_ns;

static struct queued_work queue[SPAN_QUEUE_LIMIT];
static struct queued_work *ordered[SPAN_QUEUE_LIMIT];
static size_t queued;
static struct stream_end stream_ends[STREAM_END_LIMIT];

static struct stream_name stream_of(const struct batch *batch, const struct pending_work *work) {
    const void *stream = work->stream;
    return (struct stream_name){LOAD(batch->serial),
                                stream == CU_STREAM_PER_THREAD ? batch->thread : stream,
                                work->stream_life};
}

struct finished_work finished_work_of(const struct batch *batch, const struct pending_work *work) {
    return (struct finished_work){*work, stream_of(batch, work), batch->thread, batch->device};
}

static struct stream_end *end_of(struct stream_name name) {
    return &stream_ends[stream_name_hash(name) % STREAM_END_LIMIT];
}

void spans_follow_reset(void) {
    uint32_t epoch = LOAD(control.epoch);
    if (epoch != LOAD(collected_epoch)) {
        kernels_clear_gpu_times();
        sites_clear_gpu_times();
        regions_clear_gpu_times();
        usage_clear();
        observers_reset();
        STORE(collected_event_ns, 0);
        STORE(collected_epoch, epoch);
    }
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
        for (uint32_t slots = backlog_unread(batch); slots; slots &= slots - 1) {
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
        lower(&common_ns, state ? LOAD(state->bracket_since_ns) - 1 : UINT64_MAX);
    }
    for (size_t device = 0; device < DEVICE_LIMIT; device++) {
        horizons_ns[device] = common_ns;
    }
    visit_unread(lower_horizon, horizons_ns);
}

static struct gpu_work gpu_work_of(const struct finished_work *finished, const struct span *span) {
    const struct pending_work *work = &finished->work;
    const struct thread_state *main_state = LOAD(main_thread);
    return (struct gpu_work){
        .start_ns = span->start_ns,
        .end_ns = span->start_ns + span->length_ns,
        .kernel = work->account.kernel,
        .region = work->account.region,
        .thread =
            work->in_own_region || !settings.borrow || !main_state ? finished->thread : main_state,
        .called_ns = work->cpu.called_ns,
        .returned_ns = work->cpu.returned_ns,
        .lead_in = work->lead_in,
        .waited_ever_ns = work->waited_ever_ns,
        .launcher = (uint16_t)finished->thread->index,
        .own_cpu_ns = work->own_ns,
        .own_gpu_ns = (uint32_t)(2 * span->event_ns),
        .slack_ns = span->slack_ns < UINT32_MAX ? (uint32_t)span->slack_ns : UINT32_MAX,
        .before_reset = work->epoch != LOAD(collected_epoch),
        .realigned = span->realigned,
        .pause_count = work->pause_count};
}

static bool started_earlier(const void *left, const void *right) {
    const struct queued_work *a = left;
    const struct queued_work *b = right;
    return a->work.start_ns != b->work.start_ns ? a->work.start_ns < b->work.start_ns : a < b;
}

void spans_flush(void) {
    spans_follow_reset();
    calls_read();
    uint64_t horizons_ns[DEVICE_LIMIT];
    find_horizons(horizons_ns);
    sort_pointers(ordered, queued, started_earlier);
    for (size_t i = 0; i < queued; i++) {
        struct queued_work *next = ordered[i];
        next->work.before_reset = next->epoch != LOAD(collected_epoch);
        usage_add(next->device, &next->work,
                  lesser(horizons_ns[next->device], next->work.start_ns));
    }
    for (int device = 0; device < DEVICE_LIMIT; device++) {
        usage_advance(device, horizons_ns[device]);
    }
    queued = 0;
}

void span_add(const struct finished_work *finished, const struct span *span) {
    const struct pending_work *work = &finished->work;
    if (queued == LENGTH(queue)) {
        spans_flush();
    }
    spans_follow_reset();
    if (work->epoch == LOAD(collected_epoch)) {
        trace_work(work->trace_id, finished->device, work->stream, span->start_ns, span->length_ns);
        counter_add_own(&collected_event_ns, 2 * span->event_ns);
        counter_add_own(&work->account.kernel->too_short, span->quality != SPAN_MEASURED);
        account_add_gpu_time(&work->account, span->length_ns, UINT64_C(1) << work->halvings);
    }
    *end_of(finished->stream) = (struct stream_end){
        finished->stream, span->start_ns + span->length_ns, work->cpu.returned_ns};
    ordered[queued] = &queue[queued];
    queue[queued++] =
        (struct queued_work){gpu_work_of(finished, span), finished->device, work->epoch};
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
    spans_flush();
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
    queued = 0;
    STORE(collected_epoch, 0);
    STORE(collected_event_ns, 0);
}
AFTER_FORK(reset_after_fork);

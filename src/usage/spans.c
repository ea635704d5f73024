#include "usage/spans.h"

#include "base/clock.h"
#include "base/sort.h"
#include "state/budget.h"
#include "state/trace.h"
#include "usage/busy.h"

#define READING_LIMIT 2048
#define TAIL_LIMIT 1024
/* A finished event shows to a query a little after it fired, and a recorded one fires a little
 * after the call: a bound from a query must not undercut those from records. */
#define QUERY_SLACK_NS 20000

/* Which stream a piece of work ran on. */
struct stream_name {
    uint64_t serial;
    const void *stream;
    uint32_t life;
};

struct reading {
    struct pending_work work;
    struct stream_name stream;
    const struct thread_state *thread;
    int device;
    bool exact; /* `span` was given */
    bool realigned;
    uint32_t era;
    int64_t start_ns;
    int64_t end_ns;
    struct span span;
};

struct context_clock {
    uint64_t serial;
    struct alignment alignment;
};

/* A cache: a stream that is pushed out only loses the check against its previous work. */
struct cached_tail {
    struct stream_name name;
    uint32_t era;
    struct stream_tail tail;
    uint64_t cpu_end_ns; /* of the latest work, and when that was launched */
    uint64_t returned_ns;
};

_Atomic uint32_t settled_epoch;
counter settled_event_ns;

static struct reading readings[READING_LIMIT];
static struct reading *ordered[READING_LIMIT];
static size_t reading_count;
static struct context_clock clocks[CONTEXT_LIMIT];
static struct cached_tail tails[TAIL_LIMIT];

/* It outlives an era: the rounding of a long step is far below the allowance for drift. */
static struct alignment *alignment_of(const struct reading *reading) {
    uint64_t serial = reading->stream.serial;
    struct context_clock *clock = &clocks[serial % CONTEXT_LIMIT];
    if (clock->serial != serial) {
        *clock = (struct context_clock){.serial = serial};
    }
    return &clock->alignment;
}

static struct stream_name stream_of(const struct batch *batch, const struct pending_work *work) {
    const void *stream = work->stream;
    return (struct stream_name){LOAD(batch->serial),
                                stream == CU_STREAM_PER_THREAD ? batch->thread : stream,
                                work->stream_life};
}

static struct cached_tail *tail_place(struct stream_name name, bool *holds_it) {
    struct key key = {name.stream, (const void *)(uintptr_t)(name.serial + name.life), NULL, 0, 0};
    struct cached_tail *cached = &tails[key_hash(&key) % TAIL_LIMIT];
    *holds_it = cached->name.serial == name.serial && cached->name.stream == name.stream &&
                cached->name.life == name.life;
    return cached;
}

/* A held-up thread's bracket says little, so the kernel's usual length stands in where it fits. */
static void repair(const struct kernel *kernel, struct span *span) {
    uint64_t usual_ns = 0;
    if (span->quality == SPAN_DISTURBED && !kernel_is_copy(kernel) &&
        histogram_percentile(&kernel->gpu, 50, &usual_ns)) {
        span->length_ns = usual_ns < span->limit_ns ? usual_ns : span->limit_ns;
    }
}

static struct bracket bracket_of(const struct reading *reading) {
    const struct pending_work *work = &reading->work;
    return (struct bracket){work->cpu,      reading->start_ns,   reading->end_ns,
                            work->blocking, work->follows_timed, work->hurried};
}

static void resolve(struct reading *reading, const struct reading *next) {
    const struct pending_work *work = &reading->work;
    bool holds_it;
    struct cached_tail *cached = tail_place(reading->stream, &holds_it);
    if (!holds_it || cached->era != reading->era) {
        *cached = (struct cached_tail){.name = reading->stream, .era = reading->era};
    }
    if (!reading->exact) {
        struct alignment *alignment = alignment_of(reading);
        struct bracket bracket = bracket_of(reading);
        bool comparable = next && !next->exact && next->era == reading->era &&
                          next->stream.serial == reading->stream.serial;
        struct bracket following = comparable ? bracket_of(next) : bracket;
        struct alignment before = *alignment;
        reading->span =
            alignment_resolve(alignment, &cached->tail, &bracket, comparable ? &following : NULL);
        reading->realigned = alignment_jumped(&before, alignment);
        if (work->unfinished_at_ns != 0) {
            alignment_bound(alignment, reading->end_ns + QUERY_SLACK_NS, work->unfinished_at_ns);
        }
        repair(work->account.kernel, &reading->span);
        STORE(budget_event_ns, reading->span.event_ns);
    }
    cached->cpu_end_ns = reading->span.start_ns + reading->span.length_ns;
    cached->returned_ns = work->cpu.returned_ns;
}

static void follow_epoch(void) {
    uint32_t epoch = LOAD(control.epoch);
    if (epoch != LOAD(settled_epoch)) {
        kernels_clear_gpu_times();
        sites_clear_gpu_times();
        regions_clear_gpu_times();
        timelines_clear();
        STORE(settled_event_ns, 0);
        STORE(settled_epoch, epoch);
    }
}

static void count(const struct reading *reading) {
    const struct pending_work *work = &reading->work;
    trace_work(work->trace_id, reading->device, work->stream, reading->span.start_ns,
               reading->span.length_ns);
    counter_add_own(&settled_event_ns, 2 * reading->span.event_ns);
    counter_add_own(&work->account.kernel->too_short, reading->span.quality != SPAN_MEASURED);
    account_add_gpu_time(&work->account, reading->span.length_ns, UINT64_C(1) << work->halvings);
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
                bool holds_it;
                const struct cached_tail *cached = tail_place(stream_of(batch, work), &holds_it);
                /* Another thread's later work on the stream may have been read first. */
                bool follows = holds_it && work->cpu.before_ns >= cached->returned_ns;
                visit(batch, work, greater(follows ? cached->cpu_end_ns : 0, work->cpu.before_ns),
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

/* For each device, the earliest that work which has not been read can start. In this order: work
 * leaves its thread's hands only after it is in the backlog. */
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

static struct piece piece_of(const struct reading *reading) {
    const struct pending_work *work = &reading->work;
    const struct thread_state *main_state = LOAD(main_thread);
    const struct span *span = &reading->span;
    return (struct piece){
        .start_ns = span->start_ns,
        .end_ns = span->start_ns + span->length_ns,
        .kernel = work->account.kernel,
        .thread =
            work->in_own_region || !settings.borrow || !main_state ? reading->thread : main_state,
        .called_ns = work->cpu.called_ns,
        .returned_ns = work->cpu.returned_ns,
        .lead_in = work->lead_in,
        .waited_ever_ns = work->waited_ever_ns,
        .launcher = (uint16_t)reading->thread->index,
        .own_cpu_ns = work->own_ns,
        .own_gpu_ns = (uint32_t)(2 * span->event_ns),
        .slack_ns = span->slack_ns < UINT32_MAX ? (uint32_t)span->slack_ns : UINT32_MAX,
        .before_reset = work->epoch != LOAD(settled_epoch),
        .realigned = reading->realigned,
        .stretch = work->stretch};
}

static bool fired_earlier(const void *left, const void *right) {
    const struct reading *a = left;
    const struct reading *b = right;
    if (a->stream.serial != b->stream.serial) {
        return a->stream.serial < b->stream.serial;
    }
    return a->start_ns != b->start_ns ? a->start_ns < b->start_ns : a < b;
}

static bool started_earlier(const void *left, const void *right) {
    const struct reading *a = left;
    const struct reading *b = right;
    return a->span.start_ns != b->span.start_ns ? a->span.start_ns < b->span.start_ns : a < b;
}

void settle_all(void) {
    follow_epoch();
    sort_pointers(ordered, reading_count, fired_earlier);
    for (size_t i = 0; i < reading_count; i++) {
        resolve(ordered[i], i + 1 < reading_count ? ordered[i + 1] : NULL);
        if (ordered[i]->work.epoch == LOAD(settled_epoch)) {
            count(ordered[i]);
        }
    }
    uint64_t horizons_ns[DEVICE_LIMIT];
    find_horizons(horizons_ns);
    sort_pointers(ordered, reading_count, started_earlier);
    for (size_t i = 0; i < reading_count; i++) {
        struct piece piece = piece_of(ordered[i]);
        uint64_t horizon_ns = horizons_ns[ordered[i]->device];
        lower(&horizon_ns, piece.start_ns);
        timeline_add(ordered[i]->device, &piece, horizon_ns);
    }
    for (int device = 0; device < DEVICE_LIMIT; device++) {
        timeline_advance(device, horizons_ns[device]);
    }
    reading_count = 0;
}

/* Work that never ended has no length, but its device was not idle while other streams went on. */
static void add_unfinished(const struct batch *batch, const struct pending_work *work,
                           uint64_t start_ns, void *unused) {
    (void)unused;
    const struct timeline *line = timeline_of(batch->device);
    start_ns = greater(start_ns, work->cpu.returned_ns);
    if (line && start_ns < line->latest_end_ns) {
        struct reading reading = {
            .work = *work,
            .thread = batch->thread,
            .span = {.start_ns = start_ns, .length_ns = line->latest_end_ns - start_ns}};
        struct piece piece = piece_of(&reading);
        timeline_add(batch->device, &piece, 0);
    }
}

void settle_finish(void) {
    settle_all();
    visit_unread(add_unfinished, NULL);
    for (int device = 0; device < DEVICE_LIMIT; device++) {
        timeline_advance(device, UINT64_MAX);
    }
}

static struct reading *new_reading(const struct batch *batch, const struct pending_work *work) {
    if (reading_count == READING_LIMIT) {
        settle_all();
    }
    struct reading *reading = ordered[reading_count] = &readings[reading_count];
    reading_count++;
    *reading = (struct reading){.work = *work,
                                .stream = stream_of(batch, work),
                                .thread = batch->thread,
                                .device = batch->device};
    return reading;
}

void settle_add(const struct batch *batch, const struct pending_work *work, uint32_t era,
                int64_t start_ns, int64_t end_ns) {
    struct reading *reading = new_reading(batch, work);
    reading->era = era;
    reading->start_ns = start_ns;
    reading->end_ns = end_ns;
}

void settle_span(const struct batch *batch, const struct pending_work *work, uint64_t start_ns,
                 uint64_t length_ns) {
    struct reading *reading = new_reading(batch, work);
    reading->exact = true;
    reading->start_ns = (int64_t)start_ns;
    reading->span = (struct span){.start_ns = start_ns, .length_ns = length_ns};
}

void settle_lost(const struct pending_work *work, enum untimed_reason reason) {
    if (work->epoch != LOAD(control.epoch)) {
        return;
    }
    if (kernel_is_copy(work->account.kernel)) {
        counter_add(&process_counts.untimed_copies, 1);
    } else {
        count_untimed(reason);
    }
}

void settle_reset_after_fork(void) {
    reading_count = 0;
    STORE(settled_epoch, 0);
    STORE(settled_event_ns, 0);
    timelines_reset_after_fork();
}

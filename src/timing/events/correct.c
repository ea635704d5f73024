#include "timing/events/correct.h"

#include "base/hooks.h"
#include "base/sort.h"
#include "state/budget.h"
#include "timing/events/alignment.h"
#include "timing/events/dispatch.h"

#define TAIL_LIMIT 1024
/* A finished event shows to a query a little after it fired, and a recorded one fires a little
 * after the call: a bound from a query must not undercut those from records. */
#define QUERY_SLACK_NS 20000

struct reading {
    struct finished_work of;
    uint32_t era;
    int64_t start_ns;
    int64_t end_ns;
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
};

static struct reading readings[SPAN_QUEUE_LIMIT];
static struct reading *ordered[SPAN_QUEUE_LIMIT];
static size_t reading_count;
static struct context_clock clocks[CONTEXT_LIMIT];
static struct cached_tail *tails[TAIL_LIMIT];
static struct arena memory = {.quota_bytes = MIB * 5 / 8};

/* It is kept from one era to the next: a float's rounding over a long pause is far smaller than the
 * drift that the alignment allows for. */
static struct alignment *alignment_of(const struct reading *reading) {
    uint64_t serial = reading->of.stream.serial;
    struct context_clock *clock = &clocks[serial % CONTEXT_LIMIT];
    if (clock->serial != serial) {
        *clock = (struct context_clock){.serial = serial};
    }
    return &clock->alignment;
}

/* If the thread lost its core between its two events, they say little about the kernel. Its median
 * stands in, as far as that fits between them. */
static void repair(const struct kernel *kernel, struct span *span) {
    uint64_t usual_ns = 0;
    if (span->quality == SPAN_DISTURBED && !kernel_is_copy(kernel) &&
        histogram_percentile(&kernel->gpu, 50, &usual_ns)) {
        span->length_ns = usual_ns < span->limit_ns ? usual_ns : span->limit_ns;
    }
}

static struct bracket bracket_of(const struct reading *reading) {
    const struct pending_work *work = &reading->of.work;
    return (struct bracket){work->cpu,      reading->start_ns,   reading->end_ns,
                            work->blocking, work->follows_timed, work->hurried};
}

static struct stream_tail *tail_of(const struct reading *reading) {
    static struct cached_tail shared; /* by the streams for which there is no memory */
    struct cached_tail **place = &tails[stream_name_hash(reading->of.stream) % TAIL_LIMIT];
    *place = *place ? *place : arena_alloc(&memory, sizeof **place);
    struct cached_tail *cached = *place ? *place : &shared;
    if (!stream_name_equal(cached->name, reading->of.stream) || cached->era != reading->era) {
        *cached = (struct cached_tail){.name = reading->of.stream, .era = reading->era};
    }
    return &cached->tail;
}

/* It was measured for kernels alone. A graph's is far smaller, and a copy's is not known. */
static void remove_dispatch(const struct finished_work *of, struct span *span) {
    if (!of->work.is_graph && !kernel_is_copy(of->work.account.kernel)) {
        uint64_t taken_ns = lesser(dispatch_ns(of->device), span->length_ns);
        span->start_ns += taken_ns;
        span->length_ns -= taken_ns;
    }
}

static struct span resolve(const struct reading *reading, const struct reading *next) {
    const struct pending_work *work = &reading->of.work;
    struct alignment *alignment = alignment_of(reading);
    struct bracket bracket = bracket_of(reading);
    bool comparable =
        next && next->era == reading->era && next->of.stream.serial == reading->of.stream.serial;
    struct bracket following = comparable ? bracket_of(next) : bracket;
    struct alignment before = *alignment;
    struct span span =
        alignment_resolve(alignment, tail_of(reading), &bracket, comparable ? &following : NULL);
    span.realigned = alignment_jumped(&before, alignment);
    if (work->unfinished_at_ns != 0) {
        alignment_bound(alignment, reading->end_ns + QUERY_SLACK_NS, work->unfinished_at_ns);
    }
    remove_dispatch(&reading->of, &span);
    repair(work->account.kernel, &span);
    budget_learn_event_cost(span.event_ns);
    return span;
}

static bool fired_earlier(const void *left, const void *right) {
    const struct reading *a = left;
    const struct reading *b = right;
    if (a->of.stream.serial != b->of.stream.serial) {
        return a->of.stream.serial < b->of.stream.serial;
    }
    return a->start_ns != b->start_ns ? a->start_ns < b->start_ns : a < b;
}

void correct_flush(void) {
    spans_follow_reset();
    sort_pointers(ordered, reading_count, fired_earlier);
    for (size_t i = 0; i < reading_count; i++) {
        struct span span = resolve(ordered[i], i + 1 < reading_count ? ordered[i + 1] : NULL);
        span_add(&ordered[i]->of, &span);
    }
    reading_count = 0;
    spans_flush();
}

void correct_add(const struct batch *batch, const struct pending_work *work, uint32_t era,
                 int64_t start_ns, int64_t end_ns) {
    if (reading_count == LENGTH(readings)) {
        correct_flush();
    }
    ordered[reading_count] = &readings[reading_count];
    readings[reading_count++] =
        (struct reading){finished_work_of(batch, work), era, start_ns, end_ns};
}

static void reset_after_fork(void) {
    reading_count = 0;
    memset(tails, 0, sizeof tails);
    arena_release(&memory);
}
AFTER_FORK(reset_after_fork);

#include "record/settle.h"

#include "base/sort.h"

#define READING_LIMIT 4096
#define TAIL_LIMIT 1024
/* A finished event shows to a query a little after it fired, and a recorded one fires a little
 * after the call: a bound from a query must not undercut those from records. */
#define QUERY_SLACK_NS 20000

struct reading {
    struct pending_work work;
    uint64_t serial;
    const struct thread_state *thread;
    uint32_t era;
    int64_t start_ns;
    int64_t end_ns;
};

struct context_clock {
    uint64_t serial;
    uint32_t era;
    struct alignment alignment;
};

/* A cache: a stream that is pushed out only loses the check against its previous work. */
struct cached_tail {
    uint64_t serial;
    uint32_t era;
    const void *stream;
    struct stream_tail tail;
};

static struct reading readings[READING_LIMIT];
static struct reading *ordered[READING_LIMIT];
static size_t reading_count;
static struct context_clock clocks[CONTEXT_LIMIT];
static struct cached_tail tails[TAIL_LIMIT];

static struct alignment *alignment_of(const struct reading *reading) {
    struct context_clock *clock = &clocks[reading->serial % CONTEXT_LIMIT];
    if (clock->serial != reading->serial) {
        *clock = (struct context_clock){.serial = reading->serial};
    }
    clock->alignment.known = clock->alignment.known && clock->era == reading->era;
    clock->era = reading->era;
    return &clock->alignment;
}

static struct stream_tail *tail_of(const struct reading *reading) {
    const void *stream = reading->work.stream;
    stream = stream == CU_STREAM_PER_THREAD ? reading->thread : stream;
    struct key key = {.first = stream, .second = (const void *)(uintptr_t)reading->serial};
    struct cached_tail *cached = &tails[key_hash(&key) % TAIL_LIMIT];
    if (cached->serial != reading->serial || cached->stream != stream ||
        cached->era != reading->era) {
        *cached = (struct cached_tail){reading->serial, reading->era, stream, {0}};
    }
    return &cached->tail;
}

/* A held-up thread's bracket says little, so the kernel's usual length stands in where it fits. */
static uint64_t best_length_ns(const struct kernel *kernel, const struct span *span) {
    uint64_t usual_ns = 0;
    if (span->quality != SPAN_DISTURBED || !histogram_percentile(&kernel->gpu, 50, &usual_ns)) {
        return span->length_ns;
    }
    return usual_ns < span->limit_ns ? usual_ns : span->limit_ns;
}

static void settle(const struct reading *reading) {
    const struct pending_work *work = &reading->work;
    struct alignment *alignment = alignment_of(reading);
    struct bracket bracket = {work->cpu, reading->start_ns, reading->end_ns, work->blocking};
    struct span span = alignment_resolve(alignment, tail_of(reading), &bracket);
    if (work->unfinished_at_ns != 0) {
        alignment_bound(alignment, reading->end_ns + QUERY_SLACK_NS, work->unfinished_at_ns);
    }
    counter_add_own(&work->kernel->too_short, span.quality != SPAN_MEASURED);
    kernel_add_gpu_time(work->kernel, work->share, best_length_ns(work->kernel, &span));
}

static bool started_earlier(const void *left, const void *right) {
    const struct reading *a = left;
    const struct reading *b = right;
    if (a->serial != b->serial) {
        return a->serial < b->serial;
    }
    return a->start_ns != b->start_ns ? a->start_ns < b->start_ns : a < b;
}

void settle_all(void) {
    sort_pointers(ordered, reading_count, started_earlier);
    for (size_t i = 0; i < reading_count; i++) {
        settle(ordered[i]);
    }
    reading_count = 0;
}

void settle_add(const struct batch *batch, const struct pending_work *work, uint32_t era,
                int64_t start_ns, int64_t end_ns) {
    if (reading_count == READING_LIMIT) {
        settle_all();
    }
    ordered[reading_count] = &readings[reading_count];
    readings[reading_count++] =
        (struct reading){*work, LOAD(batch->serial), batch->thread, era, start_ns, end_ns};
}

void settle_lost(const struct pending_work *work, enum untimed_reason reason) {
    (void)work;
    count_untimed(reason);
}

void settle_reset_after_fork(void) {
    reading_count = 0;
}

#include "timers/intervals.h"

#include "base/hooks.h"
#include "base/log.h"
#include "base/wait.h"
#include "collect/collector.h"
#include "device/visit.h"
#include "state/kernel.h"

#define INTERVAL_LIMIT 8192
/* A query can block behind another thread's synchronisation, so a start reads finished intervals
 * only once this many have piled up. */
#define HELP_FROM 256
#define HELP_COLLECTOR_FROM (INTERVAL_LIMIT / 2)
#define HELP_EVERY 64
#define SEARCH_LIMIT 16
#define BUSY_STREAM_LIMIT 16
#define LOCK_PATIENCE_NS (10 * MS_NS)
#define RETRY_NS (50 * US_NS)

struct interval {
    struct interval *older;
    struct interval *newer; /* in the list of spares, the next one */
    struct timer_stream where;
    CUevent start;
    CUevent end;
    uint64_t all_laps_ns;
    struct interval_claim claim;
    uint32_t epoch;
    _Atomic bool being_read;
};

static struct arena memory = {.quota_bytes = MIB};
static uint32_t made;
static struct interval *spares;
static struct interval *oldest;
static struct interval *newest;
static _Atomic uint32_t pending;
static _Atomic uint32_t pending_in[CONTEXT_LIMIT];
static _Atomic uint32_t opened;

void sums_add_elapsed(struct timer_sums *sums, bool measured, uint64_t ns) {
    sums->gpu_missing = sums->gpu_missing || !measured;
    sums->gpu_ns += measured ? ns : 0;
    sums->elapsed_ns += ns;
    if (sums->spread) {
        spread_add(sums->spread, ns);
    }
}

void interval_drop(struct interval *interval) {
    interval->newer = spares;
    spares = interval;
}

void interval_submit(struct interval *interval, struct interval_claim claim) {
    interval->claim = claim;
    interval->epoch = claim.row ? LOAD(claim.row->epoch) : 0;
    interval->older = newest;
    interval->newer = NULL;
    *(newest ? &newest->newer : &oldest) = interval;
    newest = interval;
    claim.sums->pending++;
    if (claim.row) {
        counter_add_own(&claim.row->pending, 1);
    }
    atomic_fetch_add(&pending, 1);
    atomic_fetch_add(&pending_in[interval->where.serial % CONTEXT_LIMIT], 1);
}

static void settle(struct interval *interval, bool measured, uint64_t ns) {
    const struct interval_claim *claim = &interval->claim;
    if (claim->sums) {
        sums_add_elapsed(claim->sums, measured, measured ? claim->laps_ns + ns : claim->cpu_ns);
        claim->sums->pending--;
    }
    if (claim->row && LOAD(claim->row->epoch) == interval->epoch) {
        STORE(claim->row->pending, LOAD(claim->row->pending) - 1);
        if (measured) {
            row_add(&claim->row->gpu, interval->all_laps_ns + ns);
        } else {
            counter_add_own(&claim->row->gpu_unmeasured, 1);
        }
    }
    *(interval->older ? &interval->older->newer : &oldest) = interval->newer;
    *(interval->newer ? &interval->newer->older : &newest) = interval->older;
    atomic_fetch_sub(&pending, 1);
    atomic_fetch_sub(&pending_in[interval->where.serial % CONTEXT_LIMIT], 1);
    interval_drop(interval);
}

/* A signal that ends the process may have stopped a thread that holds the lock. The collector must
 * then get on to its last pass, so it gives up and leaves the intervals for another time. */
static bool lock(bool as_collector) {
    if (!as_collector) {
        return pthread_mutex_lock(&timers_lock) == 0;
    }
    for (uint64_t deadline = 0; pthread_mutex_trylock(&timers_lock) != 0;) {
        deadline = deadline ? deadline : deadline_in(LOCK_PATIENCE_NS);
        if (deadline_passed(deadline)) {
            return false;
        }
        wait_until(deadline_in(RETRY_NS));
    }
    return true;
}

enum reader {
    COLLECTOR,
    HELPER,
    OWNER /* it alone waits for the events */
};

/* Lets go of the lock meanwhile; the interval stays in the list, and so keeps the walker's place.
 * Returns whether it has the lock again. */
static bool read_events(struct interval *interval, enum reader reader, CUresult *result,
                        uint64_t *ns) {
    const struct timer_stream *where = &interval->where;
    STORE(interval->being_read, true);
    pthread_mutex_unlock(&timers_lock);
    *result =
        timer_stream_is_alive(where)
            ? timer_stream_elapsed_ns(where, interval->start, interval->end, reader == OWNER, ns)
            : CUDA_ERROR_CONTEXT_IS_DESTROYED;
    bool locked = lock(reader == COLLECTOR);
    STORE(interval->being_read, false);
    return locked;
}

static bool is_listed(const CUstream *streams, size_t count, CUstream stream) {
    while (count > 0 && streams[count - 1] != stream) {
        count--;
    }
    return count > 0;
}

/* A stream finishes its intervals in order, so it is asked only up to its first unfinished one. */
static void read_finished(bool as_collector) {
    CUstream busy[BUSY_STREAM_LIMIT];
    size_t busy_count = 0;
    if (!lock(as_collector)) {
        return;
    }
    uint32_t left = LOAD(pending);
    for (struct interval *interval = oldest, *next;
         interval && left-- > 0 && busy_count < LENGTH(busy); interval = next) {
        uint64_t ns = 0;
        CUresult result = CUDA_ERROR_NOT_READY;
        if (!interval->being_read && !is_listed(busy, busy_count, interval->where.stream)) {
            if (as_collector) {
                visit_announce(&contexts[interval->where.serial % CONTEXT_LIMIT]);
            }
            if (!read_events(interval, as_collector ? COLLECTOR : HELPER, &result, &ns)) {
                return;
            }
            busy[busy_count] = interval->where.stream;
            busy_count += result == CUDA_ERROR_NOT_READY;
        }
        next = interval->newer;
        if (result != CUDA_ERROR_NOT_READY) {
            settle(interval, result == CUDA_SUCCESS, ns);
        }
    }
    pthread_mutex_unlock(&timers_lock);
}

/* The newest first, so that one wait serves for all on its stream. */
void intervals_read_for(struct timer_sums *sums) {
    pthread_mutex_lock(&timers_lock);
    for (struct interval *interval = newest; sums->pending > 0;) {
        if (interval->claim.sums != sums) {
            interval = interval->older;
        } else if (interval->being_read) {
            pthread_mutex_unlock(&timers_lock);
            wait_until(deadline_in(RETRY_NS));
            pthread_mutex_lock(&timers_lock);
            interval = newest;
        } else {
            uint64_t ns = 0;
            CUresult result;
            read_events(interval, OWNER, &result, &ns);
            struct interval *older = interval->older;
            settle(interval, result == CUDA_SUCCESS, ns);
            interval = older;
        }
    }
    pthread_mutex_unlock(&timers_lock);
}

void intervals_disown(struct timer_sums *sums) {
    for (struct interval *interval = newest; sums->pending > 0; interval = interval->older) {
        if (interval->claim.sums == sums) {
            interval->claim.sums = NULL;
            sums->pending--;
        }
    }
}

/* Where launches are not seen, neither is a context's end, and the collector could be caught
 * using its events. There it reads only while the program waits for it. */
static bool collector_reads_unasked(void) {
    return LOAD(kernels.ids_used) > 0;
}

static void collect(bool flushing) {
    if (LOAD(pending) > 0 && (flushing || collector_reads_unasked())) {
        read_finished(true);
        visit_announce(NULL);
    }
}

static bool has_pending(const struct context *context) {
    return (context ? LOAD(pending_in[context - contexts]) : LOAD(pending)) > 0;
}

/* Prefers a spare whose events are of that context, then a fresh one, then any spare. */
static struct interval *take(const struct timer_stream *where) {
    pthread_mutex_lock(&timers_lock);
    struct interval **link = &spares;
    for (int tries = 0;
         tries < SEARCH_LIMIT && *link && !timer_stream_same_context(&(*link)->where, where);
         tries++) {
        link = &(*link)->newer;
    }
    bool fits = *link && timer_stream_same_context(&(*link)->where, where);
    struct interval *interval =
        fits || made == INTERVAL_LIMIT ? NULL : arena_alloc(&memory, sizeof *interval);
    made += interval != NULL;
    link = fits ? link : &spares;
    if (!interval && *link) {
        interval = *link;
        *link = interval->newer;
    }
    pthread_mutex_unlock(&timers_lock);
    return interval;
}

static void move_to(struct interval *interval, const struct timer_stream *where) {
    if (!timer_stream_same_context(&interval->where, where)) {
        CUevent events[] = {interval->start, interval->end};
        for (size_t i = 0; i < LENGTH(events); i++) {
            if (events[i] && timer_stream_is_alive(&interval->where)) {
                DRIVER(event_destroy, events[i]);
            }
        }
        interval->start = interval->end = NULL;
    }
    interval->where = *where;
    interval->all_laps_ns = 0;
}

struct interval *interval_open(const struct timer_stream *where) {
    static const struct collector_client client = {collect, has_pending};
    STORE(collector_client, &client);
    bool helped = collector_require() == COLLECTOR_RUNNING && collector_reads_unasked();
    if (atomic_fetch_add(&opened, 1) % HELP_EVERY == 0 &&
        LOAD(pending) >= (helped ? HELP_COLLECTOR_FROM : HELP_FROM)) {
        read_finished(false);
    }
    struct interval *interval = take(where);
    if (!interval) {
        read_finished(false);
        interval = take(where);
    }
    if (!interval) {
        LOG_ONCE("%d timer intervals are running or unfinished on the GPU; further ones get no GPU "
                 "time until some finish",
                 INTERVAL_LIMIT);
        return NULL;
    }
    move_to(interval, where);
    if (timer_stream_record(where, &interval->start)) {
        return interval;
    }
    pthread_mutex_lock(&timers_lock);
    interval_drop(interval);
    pthread_mutex_unlock(&timers_lock);
    return NULL;
}

bool interval_end(struct interval *interval) {
    return timer_stream_is_alive(&interval->where) &&
           timer_stream_record(&interval->where, &interval->end);
}

/* The lap's end becomes the start: a float of milliseconds is exact only between nearby events. */
bool interval_lap(struct interval *interval, uint64_t *ns) {
    if (!interval_end(interval) ||
        timer_stream_elapsed_ns(&interval->where, interval->start, interval->end, true, ns) !=
            CUDA_SUCCESS) {
        return false;
    }
    CUevent spare = interval->start;
    interval->start = interval->end;
    interval->end = spare;
    interval->all_laps_ns += *ns;
    return true;
}

static void reset_after_fork(void) {
    spares = oldest = newest = NULL;
    made = 0;
    STORE(pending, 0);
    memset(pending_in, 0, sizeof pending_in);
    arena_release(&memory);
}
AFTER_FORK(reset_after_fork);

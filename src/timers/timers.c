#include "timers/timers.h"

#include "base/hooks.h"
#include "base/log.h"
#include "timers/intervals.h"
#include <errno.h>

struct gputime_timer {
    /* Held through each call on the timer, waits included. It precedes timers_lock. */
    pthread_mutex_t turn;
    _Atomic uint32_t process;
    unsigned flags;
    void (*release)(void *);
    const char *name;
    gputime_group *group;
    _Atomic(gputime_timer *) next_in_group;
    struct timer_row *row; /* NULL until its first start in this process */
    struct timer_sums sums;
    bool started;
    _Atomic bool running;

    /* The rest describes the running interval. */
    struct moment start;
    uint32_t pause_count;
    uint64_t counted_from_ns; /* the start, or the last read that reset */
    uint64_t laps_ns;         /* the GPU time from then to the latest read */
    bool owes_gpu_time;
    struct timer_stream where;
    struct interval *interval; /* NULL if it has no GPU time */
    pthread_t thread;
    gputime_timer *next_running;
    gputime_timer **running_link;
};

struct gputime_group {
    unsigned flags;
    struct gputime_heap_ heap;
    _Atomic(gputime_timer *) first;
};

static gputime_timer *running_timers;

static gputime_timer *make_timer(const char *name, unsigned flags, struct gputime_heap_ heap,
                                 gputime_group *group) {
    size_t spread_bytes = group ? sizeof(struct spread) : 0;
    size_t name_bytes = strlen(name) + 1;
    gputime_timer *timer = heap.allocate(1, sizeof *timer + spread_bytes + name_bytes);
    if (timer) {
        pthread_mutex_init(&timer->turn, NULL);
        STORE(timer->process, timers_process);
        timer->flags =
            flags & (GPUTIME_CPU | GPUTIME_GPU) ? flags : flags | GPUTIME_CPU | GPUTIME_GPU;
        timer->release = heap.release;
        timer->name = memcpy((char *)(timer + 1) + spread_bytes, name, name_bytes);
        timer->group = group;
        timer->sums.spread = group ? (struct spread *)(timer + 1) : NULL;
    }
    return timer;
}

gputime_timer *timer_new(const char *name, unsigned flags, struct gputime_heap_ heap) {
    return make_timer(name, flags, heap, NULL);
}

/* A timer that came through a fork keeps its CPU times. Its events and its row stay the parent's.
 */
SLOW_PATH static void adopt(gputime_timer *timer) {
    pthread_mutex_lock(&timers_lock);
    if (LOAD(timer->process) != timers_process) {
        pthread_mutex_init(&timer->turn, NULL);
        timer->sums.gpu_missing = timer->sums.gpu_missing || timer->sums.pending > 0;
        timer->sums.pending = 0;
        timer->row = NULL;
        timer->interval = NULL;
        timer->where = (struct timer_stream){0};
        STORE(timer->process, timers_process);
    }
    pthread_mutex_unlock(&timers_lock);
}

/* Driver calls may set errno, and a thread that is cancelled in one would keep the turn. */
struct turn {
    int saved_errno;
    int cancel_state;
};

static struct turn take_turn(gputime_timer *timer) {
    struct turn turn = {.saved_errno = errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &turn.cancel_state);
    if (UNLIKELY(LOAD(timer->process) != timers_process)) {
        adopt(timer);
    }
    pthread_mutex_lock(&timer->turn);
    return turn;
}

static int end_turn(gputime_timer *timer, struct turn turn, int status) {
    pthread_mutex_unlock(&timer->turn);
    pthread_setcancelstate(turn.cancel_state, NULL);
    errno = turn.saved_errno;
    return status;
}

static void clear_sums(struct timer_sums *sums) {
    intervals_disown(sums);
    *sums = (struct timer_sums){.spread = sums->spread};
    if (sums->spread) {
        sums->spread->count = 0;
    }
}

static void synchronise(const gputime_timer *timer) {
    if (timer->flags & GPUTIME_SYNC && timer_stream_is_alive(&timer->where)) {
        timer_stream_synchronise(&timer->where);
    }
}

static void start_on_gpu(gputime_timer *timer, void *stream, int device) {
    bool wanted = timer->flags & GPUTIME_GPU && settings.backend != BACKEND_CPU;
    enum timer_stream_state state = wanted || timer->flags & GPUTIME_SYNC
                                        ? timer_stream_find(&timer->where, stream, device)
                                        : TIMER_STREAM_NO_CUDA;
    if (wanted && state == TIMER_STREAM_NO_CUDA) {
        LOG_ONCE("CUDA is not in use, so timer \"%.200s\" and any like it fall back to CPU time",
                 timer->name);
    }
    synchronise(timer);
    timer->owes_gpu_time = wanted && state != TIMER_STREAM_NO_CUDA;
    timer->interval = wanted && state == TIMER_STREAM_READY ? interval_open(&timer->where) : NULL;
}

int timer_start(gputime_timer *timer, void *stream, int device, bool *used_driver) {
    struct turn turn = take_turn(timer);
    if (LOAD(timer->running)) {
        return end_turn(timer, turn, GPUTIME_ALREADY_RUNNING);
    }
    timer->row = timer->row ? timer->row : timer_row_named(timer->name);
    start_on_gpu(timer, stream, device);
    *used_driver = timer->interval;

    pthread_mutex_lock(&timers_lock);
    if (!timer->group) {
        clear_sums(&timer->sums);
    }
    timer->thread = pthread_self();
    timer->next_running = running_timers;
    if (running_timers) {
        running_timers->running_link = &timer->next_running;
    }
    timer->running_link = &running_timers;
    running_timers = timer;
    counter_add_own(&timer->row->running, 1);
    pthread_mutex_unlock(&timers_lock);

    timer->started = true;
    timer->laps_ns = 0;
    timer->pause_count = LOAD(control.pause_count);
    timer->start = moment_at(clock_now_ns());
    timer->counted_from_ns = timer->start.ns;
    STORE(timer->running, true);
    return end_turn(timer, turn, GPUTIME_OK);
}

/* CPU time can be cut at a pause or a reset, but the time between two events can't. Returns the
 * row if it is to get the GPU time. */
static struct timer_row *stop_in_profile(gputime_timer *timer, struct moment end, bool has_events) {
    struct timer_row *row = timer->row;
    if (!row) {
        return NULL;
    }
    *timer->running_link = timer->next_running;
    if (timer->next_running) {
        timer->next_running->running_link = timer->running_link;
    }
    STORE(row->running, LOAD(row->running) - 1);
    uint64_t cpu_ns = control_span_ns(timer->start.recorded_ns, end.recorded_ns);
    if (timer->start.paused && end.paused && cpu_ns == 0) {
        return NULL;
    }
    timer_row_renew(row);
    if (timer->flags & GPUTIME_CPU || !timer->owes_gpu_time) {
        row_add(&row->cpu, cpu_ns);
    }
    bool whole =
        has_events && !timer->start.paused && timer->pause_count == LOAD(control.pause_count);
    counter_add_own(&row->gpu_unmeasured, timer->owes_gpu_time && !whole);
    return whole ? row : NULL;
}

static void stop(gputime_timer *timer, bool synchronises) {
    bool synchronous = synchronises && timer->flags & GPUTIME_SYNC;
    uint64_t end_ns = clock_now_ns();
    bool has_events = timer->interval && interval_end(timer->interval);
    if (synchronous) {
        synchronise(timer);
        end_ns = clock_now_ns();
    }
    uint64_t cpu_ns = excess(end_ns, timer->counted_from_ns);

    pthread_mutex_lock(&timers_lock);
    struct timer_row *row = stop_in_profile(timer, moment_at(end_ns), has_events);
    timer->sums.count++;
    timer->sums.cpu_ns += cpu_ns;
    if (has_events) {
        interval_submit(timer->interval,
                        (struct interval_claim){&timer->sums, timer->laps_ns, cpu_ns, row});
    } else {
        sums_add_elapsed(&timer->sums, false, cpu_ns);
        if (timer->interval) {
            interval_drop(timer->interval);
        }
    }
    pthread_mutex_unlock(&timers_lock);
    timer->interval = NULL;
    STORE(timer->running, false);
}

int timer_stop(gputime_timer *timer) {
    struct turn turn = take_turn(timer);
    if (!LOAD(timer->running)) {
        return end_turn(timer, turn, GPUTIME_NOT_RUNNING);
    }
    stop(timer, true);
    return end_turn(timer, turn, GPUTIME_OK);
}

/* The stream of a timer that was left running may be gone, so no event is recorded on it. */
static void drop_events(gputime_timer *timer) {
    if (timer->interval) {
        pthread_mutex_lock(&timers_lock);
        interval_drop(timer->interval);
        pthread_mutex_unlock(&timers_lock);
        timer->interval = NULL;
    }
}

void timer_reset(gputime_timer *timer) {
    struct turn turn = take_turn(timer);
    if (LOAD(timer->running)) {
        drop_events(timer);
        stop(timer, false);
    }
    pthread_mutex_lock(&timers_lock);
    clear_sums(&timer->sums);
    pthread_mutex_unlock(&timers_lock);
    timer->started = false;
    end_turn(timer, turn, GPUTIME_OK);
}

void timer_free(gputime_timer *timer) {
    if (!timer->group) {
        timer_reset(timer);
        pthread_mutex_destroy(&timer->turn);
        timer->release(timer);
    }
}

static double seconds(double ns) {
    return ns / (double)SECOND_NS;
}

/* With nothing pending, only the holder of the turn touches the sums. Returns whether only
 * a part of the elapsed time is the GPU's. */
static bool read_gpu(gputime_timer *timer, uint64_t open_cpu_ns, bool resets,
                     struct gputime_reading *reading) {
    uint64_t lap_ns = 0;
    bool lapped = timer->interval && interval_lap(timer->interval, &lap_ns);
    timer->laps_ns += lap_ns;
    intervals_read_for(&timer->sums);
    const struct timer_sums *sums = &timer->sums;
    uint64_t open_ns = lapped ? timer->laps_ns : open_cpu_ns;
    bool missing = sums->gpu_missing || (LOAD(timer->running) ? !lapped : !timer->owes_gpu_time);
    reading->gpu = missing ? GPUTIME_UNMEASURED : seconds((double)(sums->gpu_ns + open_ns));
    reading->elapsed = seconds((double)(sums->elapsed_ns + open_ns));
    reading->mean = sums->count ? seconds((double)sums->elapsed_ns / (double)sums->count) : 0;
    reading->trimmed_mean =
        sums->spread ? seconds(spread_trimmed_mean_ns(sums->spread)) : reading->mean;
    if (resets && !lapped) {
        drop_events(timer);
    }
    return missing && sums->gpu_ns + (lapped ? open_ns : 0) > 0;
}

int timer_read(gputime_timer *timer, unsigned flags, struct gputime_reading *reading) {
    bool mixed;
    return timer_read_mixed(timer, flags, reading, &mixed);
}

int timer_read_mixed(gputime_timer *timer, unsigned flags, struct gputime_reading *reading,
                     bool *mixed) {
    *mixed = false;
    struct turn turn = take_turn(timer);
    if (!timer->started && !timer->group) {
        return end_turn(timer, turn, GPUTIME_NEVER_STARTED);
    }
    uint64_t now_ns = clock_now_ns();
    uint64_t open_cpu_ns = LOAD(timer->running) ? excess(now_ns, timer->counted_from_ns) : 0;
    bool has_cpu_time = timer->flags & GPUTIME_CPU || !timer->owes_gpu_time;
    *reading = (struct gputime_reading){
        has_cpu_time ? seconds((double)(timer->sums.cpu_ns + open_cpu_ns)) : GPUTIME_UNMEASURED,
        GPUTIME_UNMEASURED,
        GPUTIME_UNMEASURED,
        GPUTIME_UNMEASURED,
        GPUTIME_UNMEASURED,
        timer->sums.count};
    if ((flags & (GPUTIME_CPU | GPUTIME_GPU)) != GPUTIME_CPU) {
        *mixed = read_gpu(timer, open_cpu_ns, flags & GPUTIME_RESET, reading);
    } else if (flags & GPUTIME_RESET) {
        drop_events(timer);
    }
    if (flags & GPUTIME_RESET) {
        pthread_mutex_lock(&timers_lock);
        clear_sums(&timer->sums);
        pthread_mutex_unlock(&timers_lock);
        timer->counted_from_ns = now_ns;
        timer->laps_ns = 0;
    }
    return end_turn(timer, turn, GPUTIME_OK);
}

bool timer_running(gputime_timer *timer) {
    return LOAD(timer->running);
}

const char *timer_name(const gputime_timer *timer) {
    return timer->name;
}

unsigned timer_flags(const gputime_timer *timer) {
    return timer->flags;
}

bool timer_runs_on_this_thread(void) {
    pthread_mutex_lock(&timers_lock);
    const gputime_timer *timer = running_timers;
    while (timer && !pthread_equal(timer->thread, pthread_self())) {
        timer = timer->next_running;
    }
    pthread_mutex_unlock(&timers_lock);
    return timer;
}

gputime_group *group_new(unsigned flags, struct gputime_heap_ heap) {
    gputime_group *group = heap.allocate(1, sizeof *group);
    if (group) {
        group->flags = flags;
        group->heap = heap;
    }
    return group;
}

gputime_timer *group_next(gputime_group *group, gputime_timer *timer) {
    return timer ? LOAD(timer->next_in_group) : LOAD(group->first);
}

gputime_timer *group_find(gputime_group *group, const char *name, bool adds) {
    gputime_timer *fresh = NULL;
    for (_Atomic(gputime_timer *) *link = &group->first;;) {
        gputime_timer *timer = LOAD(*link);
        if (!timer) {
            fresh = fresh || !adds ? fresh : make_timer(name, group->flags, group->heap, group);
            if (!fresh || atomic_compare_exchange_strong(link, &timer, fresh)) {
                return fresh;
            }
        }
        if (strcmp(timer->name, name) == 0) {
            group->heap.release(fresh);
            return timer;
        }
        link = &timer->next_in_group;
    }
}

void group_free(gputime_group *group) {
    for (gputime_timer *timer = LOAD(group->first), *next; timer; timer = next) {
        next = LOAD(timer->next_in_group);
        timer->group = NULL;
        timer_free(timer);
    }
    group->heap.release(group);
}

/* Each timer renews its own when it sees the new number. */
void timers_renew_locks(void) {
    pthread_mutex_init(&timers_lock, NULL);
    timers_process++;
}

static void reset_after_fork(void) {
    running_timers = NULL;
}
AFTER_FORK(reset_after_fork);

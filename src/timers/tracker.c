#include "timers/tracker.h"

#include "calls/marked_steps.h"
#include "timers/rows.h"

struct phase_stats {
    uint64_t count;
    uint64_t last_ns;
    uint64_t min_ns;
    uint64_t max_ns;
    uint64_t sum_ns;
};

/* The latest mark of the iteration under way. */
enum stage {
    STAGE_NONE,
    STAGE_EPOCH, /* loading the first batch, unless an iteration mark comes first */
    STAGE_ITER,
    STAGE_DATA,
    STAGE_STEP
};

/* How many marks a thread has made, on trackers that don't train and on those that do. */
struct mark_counts {
    uint64_t by_training[2];
};
static THREAD_LOCAL struct mark_counts thread_marks;

/* All of it is under timers_lock. */
struct gputime_tracker {
    void (*release)(void *);
    const char *name;
    bool training;
    uint32_t process;
    struct tracker_row *row;
    struct phase_stats phases[TRACKER_PHASE_COUNT];
    uint64_t samples;
    uint64_t given_total;
    uint64_t total;
    uint64_t done;
    struct pace pace;                 /* outside training, of this epoch alone */
    struct iterations earlier_epochs; /* their steady iterations, for the rate */
    const struct mark_counts *thread; /* of its latest mark, and the counts after that */
    struct mark_counts marks_seen;

    enum stage stage;
    bool has_origin; /* of the iteration */
    bool in_epoch;
    bool had_epoch;
    uint64_t open_samples;
    enum company company;
    struct moment epoch_start;
    struct moment iteration_start;
    struct moment step_start;
};

gputime_tracker *tracker_new(const char *name, enum gputime_mode mode, uint64_t total,
                             uint64_t start, struct gputime_heap_ heap) {
    static const char *const modes[] = {"train", "val", "test"};
    name = name ? name : modes[mode];
    size_t name_bytes = strlen(name) + 1;
    gputime_tracker *tracker = heap.allocate(1, sizeof *tracker + name_bytes);
    if (tracker) {
        tracker->release = heap.release;
        tracker->name = memcpy(tracker + 1, name, name_bytes);
        tracker->training = mode == GPUTIME_TRAIN;
        tracker->total = tracker->given_total = total;
        tracker->done = start;
    }
    return tracker;
}

void tracker_free(gputime_tracker *tracker) {
    pthread_mutex_lock(&timers_lock);
    steps_leave(tracker);
    pthread_mutex_unlock(&timers_lock);
    tracker->release(tracker);
}

static bool feeds_steps(const gputime_tracker *tracker) {
    return tracker->training && tracker->row;
}

/* Returns whether the profile has it too. An epoch is long enough to be cut at a reset. */
static bool add_phase(gputime_tracker *tracker, enum tracker_phase phase, struct moment from,
                      struct moment to) {
    struct phase_stats *stats = &tracker->phases[phase];
    uint64_t ns = stats->last_ns = excess(to.ns, from.ns);
    stats->min_ns = stats->count++ == 0 || ns < stats->min_ns ? ns : stats->min_ns;
    stats->max_ns = ns > stats->max_ns ? ns : stats->max_ns;
    stats->sum_ns += ns;

    bool recorded = moments_span(from, to, &ns);
    if (phase == PHASE_EPOCH) {
        ns = control_span_ns(from.recorded_ns, to.recorded_ns);
        recorded = recorded || ns > 0;
    }
    if (!recorded || !tracker->row) {
        return false;
    }
    STORE(tracker->row->last_ns[phase], ns);
    row_add(&tracker->row->phases[phase], ns);
    if (phase == PHASE_DATA && tracker->training) {
        steps_add_data(tracker, ns);
    }
    return true;
}

static void begin_iteration(gputime_tracker *tracker, struct moment now, bool ended,
                            enum stage stage) {
    if (feeds_steps(tracker)) {
        steps_follow(tracker, now, ended);
    }
    if (now.epoch != LOAD(control.epoch)) {
        /* That was the end of the warm-up. */
        uint64_t ns = now.ns;
        now = moment_at(clock_now_ns());
        now.ns = ns;
    }
    tracker->iteration_start = now;
    tracker->has_origin = true;
    tracker->open_samples = 0;
    tracker->company = COMPANY_NONE;
    tracker->stage = stage;
}

static void mark_step(gputime_tracker *tracker, struct moment now) {
    if (tracker->stage != STAGE_NONE && tracker->stage != STAGE_STEP) {
        add_phase(tracker, PHASE_STEP,
                  tracker->stage == STAGE_DATA ? tracker->step_start : tracker->iteration_start,
                  now);
    }
    tracker->step_start = now;
    tracker->stage = STAGE_STEP;
}

/* With gradient accumulation an iteration loads several batches, each after a step. */
static void mark_data(gputime_tracker *tracker, struct moment now, uint64_t samples) {
    if (tracker->stage != STAGE_NONE) {
        add_phase(tracker, PHASE_DATA,
                  tracker->stage >= STAGE_DATA ? tracker->step_start : tracker->iteration_start,
                  now);
    }
    tracker->open_samples += samples;
    tracker->step_start = now;
    tracker->stage = STAGE_DATA;
}

static void mark_iteration(gputime_tracker *tracker, struct moment now, uint64_t samples) {
    bool ended = tracker->stage >= STAGE_ITER;
    if (tracker->stage == STAGE_DATA) {
        mark_step(tracker, now);
    }
    tracker->done += ended;
    if (ended && tracker->has_origin) {
        samples += tracker->open_samples;
        if (add_phase(tracker, PHASE_ITER, tracker->iteration_start, now)) {
            tracker_row_add_iteration(tracker->row, samples, tracker->company);
        }
        if (feeds_steps(tracker)) {
            steps_add_samples(tracker, samples);
        }
        tracker->samples += samples;
        pace_add(&tracker->pace, tracker->phases[PHASE_ITER].last_ns, samples, tracker->company);
    }
    begin_iteration(tracker, now, ended && tracker->has_origin, STAGE_ITER);
}

static void end_epoch(gputime_tracker *tracker, struct moment now) {
    if (tracker->in_epoch) {
        add_phase(tracker, PHASE_EPOCH, tracker->epoch_start, now);
    }
    if (tracker->stage >= STAGE_DATA) {
        mark_iteration(tracker, now, 0);
    }
    steps_leave(tracker);
    tracker->in_epoch = tracker->has_origin = false;
    tracker->stage = STAGE_NONE;
}

static void begin_epoch(gputime_tracker *tracker, struct moment now, uint64_t iterations) {
    if (!tracker->training) {
        tracker->done = tracker->had_epoch ? 0 : tracker->done;
        tracker->earlier_epochs =
            iterations_sum(tracker->earlier_epochs, pace_steady(&tracker->pace));
        tracker->pace = (struct pace){0};
    }
    if (tracker->given_total == 0) {
        tracker->total = iterations > 0 ? tracker->done + iterations : 0;
    }
    tracker->in_epoch = tracker->had_epoch = true;
    tracker->epoch_start = now;
    begin_iteration(tracker, now, false, STAGE_EPOCH);
}

/* Negative if it is not known. */
static double eta_ns(const gputime_tracker *tracker) {
    uint64_t left = excess(tracker->total, tracker->done);
    if (left == 0) {
        return tracker->total == 0 ? -1 : 0;
    }
    struct iterations steady = pace_steady(&tracker->pace);
    return steady.count == 0 ? -1 : (double)steady.ns / (double)steady.count * (double)left;
}

/* Another thread's loop runs beside this one, and doesn't interrupt it. */
static void notice_other_trackers(gputime_tracker *tracker) {
    const uint64_t *now = thread_marks.by_training;
    const uint64_t *before = tracker->marks_seen.by_training;
    bool ours = tracker->training;
    if (tracker->thread == &thread_marks) {
        enum company company = now[!ours] != before[!ours] ? COMPANY_OTHER
                               : now[ours] != before[ours] ? COMPANY_ALIKE
                                                           : COMPANY_NONE;
        tracker->company = company > tracker->company ? company : tracker->company;
    }
    thread_marks.by_training[ours]++;
    tracker->thread = &thread_marks;
    tracker->marks_seen = thread_marks;
}

static void publish(const gputime_tracker *tracker) {
    double ns = eta_ns(tracker);
    STORE(tracker->row->done, tracker->done);
    STORE(tracker->row->total, tracker->total);
    STORE(tracker->row->eta_ns, ns >= 0 && ns < (double)INT64_MAX ? (uint64_t)(ns + 0.5) + 1 : 0);
}

void tracker_mark(gputime_tracker *tracker, enum gputime_mark mark, uint64_t count, bool profiled) {
    pthread_mutex_lock(&timers_lock);
    struct moment now = moment_at(clock_now_ns());
    if (profiled && (!tracker->row || tracker->process != timers_process)) {
        tracker->row = tracker_row_named(tracker->name);
        tracker->process = timers_process;
    }
    if (profiled) {
        tracker_row_renew(tracker->row);
    }
    notice_other_trackers(tracker);
    if (!tracker->training && tracker->row) {
        steps_see_other_loop(now, mark != GPUTIME_MARK_EPOCH_END);
    }
    if (mark == GPUTIME_MARK_ITER) {
        mark_iteration(tracker, now, count);
    } else if (mark == GPUTIME_MARK_DATA) {
        mark_data(tracker, now, count);
    } else if (mark == GPUTIME_MARK_STEP) {
        mark_step(tracker, now);
    }
    if (mark == GPUTIME_MARK_EPOCH || mark == GPUTIME_MARK_EPOCH_END) {
        end_epoch(tracker, now);
    }
    if (mark == GPUTIME_MARK_EPOCH || mark == GPUTIME_MARK_EPOCH_BEGIN) {
        begin_epoch(tracker, now, count);
    }
    /* After a mark that ends an epoch too, validation may well come before the first iteration. */
    if (feeds_steps(tracker) && mark != GPUTIME_MARK_EPOCH) {
        steps_enter(tracker);
    }
    if (profiled) {
        publish(tracker);
    }
    pthread_mutex_unlock(&timers_lock);
}

static struct gputime_stats in_seconds(const struct phase_stats *stats) {
    const double second = (double)SECOND_NS;
    double mean_ns = stats->count ? (double)stats->sum_ns / (double)stats->count : 0;
    return (struct gputime_stats){.count = stats->count,
                                  .last = (double)stats->last_ns / second,
                                  .mean = mean_ns / second,
                                  .min = (double)stats->min_ns / second,
                                  .max = (double)stats->max_ns / second,
                                  .sum = (double)stats->sum_ns / second};
}

void tracker_read(gputime_tracker *tracker, struct gputime_progress *progress) {
    pthread_mutex_lock(&timers_lock);
    double ns = eta_ns(tracker);
    *progress =
        (struct gputime_progress){.data = in_seconds(&tracker->phases[PHASE_DATA]),
                                  .step = in_seconds(&tracker->phases[PHASE_STEP]),
                                  .iter = in_seconds(&tracker->phases[PHASE_ITER]),
                                  .epoch = in_seconds(&tracker->phases[PHASE_EPOCH]),
                                  .done = tracker->done,
                                  .total = tracker->total,
                                  .samples = tracker->samples,
                                  .eta = ns < 0 ? GPUTIME_UNMEASURED : ns / (double)SECOND_NS};
    struct iterations steady = iterations_sum(tracker->earlier_epochs, pace_steady(&tracker->pace));
    pthread_mutex_unlock(&timers_lock);
    double seconds = (double)steady.ns / (double)SECOND_NS;
    progress->samples_per_second = seconds > 0 ? (double)steady.samples / seconds : 0;
}

#include "timing/events/alignment.h"

#include "base/counter.h"

/* Crystals are rated to 50 ppm each, so two clocks part by at most 1 ns in 10,000. */
#define DRIFT_DIVISOR 10000
/* cuda.h gives events "a resolution of around 0.5 microseconds". */
#define RESOLUTION_NS 500
/* No event costs the GPU this much, and no undisturbed step of a bracket takes this much longer
 * than usual. Anything above it is other work, or a thread that lost its core. */
#define DISTURBANCE_NS 10000
#define JUMP_NS 1000000
/* Long enough to hold a loop's shortest kernel, and short enough to lag by 0.2 us at most. */
#define WINDOW_NS 2000000
/* A window or two may lack it by chance. */
#define ODD_WINDOWS 2
/* Fewer brackets than this say little about their least lateness. */
#define TELLING_BRACKETS 8
/* A rate of drift that was measured is taken to be right to 1 ns in this many. */
#define RATE_DOUBT_DIVISOR 100000
#define WARM_NS 10000000
#define BASE_REACH_NS UINT64_C(20000000000)

static int64_t offset_at(const struct alignment *alignment, uint64_t cpu_ns) {
    int64_t age_ns = (int64_t)(cpu_ns - alignment->offset_at_ns);
    return alignment->offset_ns + larger(age_ns, -age_ns) / DRIFT_DIVISOR;
}

void alignment_bound(struct alignment *alignment, int64_t gpu_ns, uint64_t cpu_ns) {
    int64_t offset_ns = gpu_ns - (int64_t)cpu_ns;
    if (!alignment->known || offset_ns <= offset_at(alignment, cpu_ns)) {
        alignment->known = true;
        alignment->offset_ns = offset_ns;
        alignment->offset_at_ns = cpu_ns;
    }
}

bool alignment_jumped(const struct alignment *before, const struct alignment *after) {
    uint64_t drift_ns = excess(after->estimate_at_ns, before->estimate_at_ns) / DRIFT_DIVISOR;
    return before->known && before->estimate_ns - after->estimate_ns > JUMP_NS + (int64_t)drift_ns;
}

/* Falls at once and rises slowly, so that a pre-empted call hardly moves it. */
static void follow_low(int64_t *estimate_ns, int64_t sample_ns) {
    *estimate_ns = smaller(sample_ns, *estimate_ns + *estimate_ns / 64 + 1);
}

/* An event can't fire before it is recorded. The moment of recording is reckoned from the
 * timestamp before the call: the one after it may be late by a whole pre-emption. */
static void learn_offset(struct alignment *alignment, const struct bracket *bracket) {
    const struct bracket_times *cpu = &bracket->cpu;
    int64_t first_ns = (int64_t)excess(cpu->called_ns, cpu->before_ns);
    int64_t second_ns = (int64_t)excess(cpu->after_ns, cpu->returned_ns);
    if (!alignment->known) {
        alignment->record_ns = second_ns;
    }
    follow_low(&alignment->record_ns, smaller(first_ns, second_ns));
    alignment_bound(alignment, bracket->start_ns, cpu->before_ns + (uint64_t)alignment->record_ns);
    alignment_bound(alignment, bracket->end_ns, cpu->returned_ns + (uint64_t)alignment->record_ns);
}

/* A slow record is most often a cold one, whose event fires as it returns. Where that would move
 * the offset further than drift can, the thread was held up after the event instead. */
static int64_t guess_from_start(const struct alignment *alignment, const struct bracket *bracket,
                                bool has_estimate) {
    int64_t drift_ns =
        (int64_t)excess(bracket->cpu.called_ns, alignment->estimate_at_ns) / DRIFT_DIVISOR;
    int64_t guess_ns = bracket->start_ns - (int64_t)bracket->cpu.called_ns;
    return has_estimate ? larger(guess_ns, alignment->estimate_ns - drift_ns) : guess_ns;
}

static bool follows_closely(const struct alignment *alignment, int64_t gap_ns) {
    return gap_ns <= alignment->event_ns + RESOLUTION_NS;
}

static void begin_window(struct alignment *alignment, uint64_t now_ns) {
    alignment->estimate_at_ns = now_ns;
    alignment->window_least_ns = INT64_MAX;
    alignment->window_brackets = 0;
}

/* While each start event waits for the work before it, all are late, and the bound creeps up to
 * them. The estimate instead takes the end events' least lateness in a window as steady, and
 * follows only its trend. A lasting step that drift can't explain is a change in the work. */
static void follow_late_events(struct alignment *alignment, const struct bracket *bracket) {
    int64_t bound_ns = bracket->end_ns - (int64_t)bracket->cpu.returned_ns - alignment->record_ns;
    alignment->window_least_ns = smaller(alignment->window_least_ns, bound_ns);
    alignment->window_brackets++;
    uint64_t age_ns = excess(bracket->cpu.before_ns, alignment->estimate_at_ns);
    if (age_ns < WINDOW_NS) {
        return;
    }
    int64_t allowed_ns = (int64_t)age_ns / DRIFT_DIVISOR;
    int64_t change_ns =
        alignment->window_least_ns - alignment->lateness_ns - alignment->estimate_ns;
    if (larger(change_ns, -change_ns) <= RESOLUTION_NS + allowed_ns) {
        alignment->estimate_ns += larger(-allowed_ns, smaller(change_ns, allowed_ns));
        alignment->odd_windows_left = ODD_WINDOWS;
    } else if (alignment->odd_windows_left > 0) {
        alignment->odd_windows_left--;
    } else {
        alignment->lateness_ns += change_ns;
    }
    begin_window(alignment, bracket->cpu.before_ns);
}

/* The estimate that the rate of drift is reckoned from. The first few are left out, since a cold
 * event can be late. It is moved up now and then, since the rate changes with temperature. */
static void keep_base(struct alignment *alignment) {
    uint64_t age_ns = excess(alignment->estimate_at_ns, alignment->base_at_ns);
    int64_t change_ns = alignment->estimate_ns - alignment->base_ns;
    bool has_jumped =
        larger(change_ns, -change_ns) > DISTURBANCE_NS + (int64_t)age_ns / DRIFT_DIVISOR;
    if (alignment->estimate_at_ns < alignment->first_at_ns + WARM_NS || has_jumped) {
        alignment->base_ns = alignment->estimate_ns;
        alignment->base_at_ns = alignment->estimate_at_ns;
    } else if (age_ns > BASE_REACH_NS) {
        alignment->base_ns += change_ns / 2;
        alignment->base_at_ns += age_ns / 2;
    }
}

/* Between a budget's windows there are no events to follow the drift by, so it is taken to go on at
 * its rate so far. The window that has just ended first corrects the guess that was made for it. */
static void cross_untimed_stretch(struct alignment *alignment, uint64_t now_ns) {
    if (alignment->window_brackets >= TELLING_BRACKETS) {
        int64_t change_ns =
            alignment->window_least_ns - alignment->lateness_ns - alignment->estimate_ns;
        int64_t allowed_ns = RESOLUTION_NS + (int64_t)alignment->untimed_ns / RATE_DOUBT_DIVISOR;
        *(larger(change_ns, -change_ns) <= allowed_ns ? &alignment->estimate_ns
                                                      : &alignment->lateness_ns) += change_ns;
    }
    uint64_t known_ns = excess(alignment->estimate_at_ns, alignment->base_at_ns);
    alignment->untimed_ns = excess(now_ns, alignment->estimate_at_ns);
    if (known_ns >= WARM_NS) {
        int64_t most_ns = (int64_t)alignment->untimed_ns / DRIFT_DIVISOR;
        __int128 drift_ns = (__int128)(alignment->estimate_ns - alignment->base_ns) *
                            alignment->untimed_ns / known_ns;
        alignment->estimate_ns += larger(-most_ns, smaller((int64_t)drift_ns, most_ns));
    }
    begin_window(alignment, now_ns);
}

/* A start event that was recorded before the last end event fired lies one event's cost after it.
 */
static void learn_event_cost(struct alignment *alignment, const struct stream_tail *tail,
                             const struct bracket *bracket) {
    int64_t gap_ns = bracket->start_ns - tail->end_ns;
    bool waited = tail->end_ns > (int64_t)bracket->cpu.called_ns + alignment->estimate_ns;
    if (!waited || gap_ns < 0 || gap_ns >= DISTURBANCE_NS) {
        return;
    }
    if (!alignment->event_known) {
        alignment->event_known = true;
        alignment->event_ns = gap_ns;
    }
    follow_low(&alignment->event_ns, gap_ns);
}

/* GPU time minus CPU time, as the call returned. */
static int64_t estimate_offset(struct alignment *alignment, const struct stream_tail *tail,
                               const struct bracket *bracket, const struct bracket *next) {
    const struct bracket_times *cpu = &bracket->cpu;
    bool was_known = alignment->known;
    bool follows = was_known && tail->known && bracket->adjacent;
    if (follows) {
        learn_event_cost(alignment, tail, bracket);
    }
    alignment->first_at_ns = was_known ? alignment->first_at_ns : cpu->before_ns;
    keep_base(alignment);
    if (was_known && !bracket->adjacent && bracket->hurried &&
        cpu->before_ns > alignment->bracket_at_ns + WINDOW_NS / 4) {
        cross_untimed_stretch(alignment, cpu->before_ns);
    }
    alignment->bracket_at_ns = cpu->before_ns;
    learn_offset(alignment, bracket);
    int64_t bound_ns = offset_at(alignment, cpu->returned_ns);
    /* Untimed work has no end event to compare with, and may well be running still. */
    bool late = follows ? follows_closely(alignment, bracket->start_ns - tail->end_ns)
                        : was_known && bracket->hurried;
    if (late) {
        follow_late_events(alignment, bracket);
        return alignment->estimate_ns = smaller(alignment->estimate_ns, bound_ns);
    }
    /* Over a long call the allowance for drift would swallow a short kernel. A start event soon
     * after it tells the drift; failing that, none is the best guess. */
    uint64_t call_ns = excess(cpu->returned_ns, cpu->called_ns);
    bool next_tells = next && excess(next->cpu.before_ns, cpu->returned_ns) < call_ns &&
                      !follows_closely(alignment, next->start_ns - bracket->end_ns);
    int64_t guess_ns = guess_from_start(alignment, next_tells ? next : bracket, was_known);
    alignment->lateness_ns = 0;
    alignment->odd_windows_left = 0;
    begin_window(alignment, cpu->returned_ns);
    return alignment->estimate_ns = smaller(bound_ns, guess_ns);
}

struct span alignment_resolve(struct alignment *alignment, struct stream_tail *tail,
                              const struct bracket *bracket, const struct bracket *next) {
    const struct bracket_times *cpu = &bracket->cpu;
    int64_t offset_ns = estimate_offset(alignment, tail, bracket, next);
    int64_t arrival_ns = (int64_t)cpu->returned_ns + offset_ns;
    bool queued = bracket->start_ns > arrival_ns;
    if (!queued || alignment->tied_at_ns == 0) {
        alignment->tied_at_ns = cpu->returned_ns;
    }
    struct span span = {.slack_ns =
                            2 * excess(cpu->returned_ns, alignment->tied_at_ns) / DRIFT_DIVISOR};

    int64_t end_ns = bracket->end_ns;
    int64_t earliest_ns = smaller(bracket->start_ns + alignment->event_ns, end_ns);
    int64_t start_ns = earliest_ns;
    int64_t after_ns = (int64_t)excess(cpu->after_ns, cpu->returned_ns);
    if (bracket->blocking) {
        /* The work had ended, or nearly, when the call returned; the end event came later. */
        bool ended = end_ns <= arrival_ns + after_ns + RESOLUTION_NS;
        end_ns = ended ? larger(start_ns, smaller(end_ns, arrival_ns)) : end_ns;
    } else {
        start_ns = smaller(larger(start_ns, arrival_ns), end_ns);
        if (!queued && end_ns <= arrival_ns + after_ns + RESOLUTION_NS) {
            bool held_up = after_ns > 2 * alignment->record_ns + DISTURBANCE_NS ||
                           arrival_ns - earliest_ns > 10 * (int64_t)DISTURBANCE_NS;
            span.quality = held_up ? SPAN_DISTURBED : SPAN_TOO_SHORT;
        }
    }
    int64_t unclaimed_ns = end_ns - start_ns;
    struct interval claimed = tail_claim(tail, (struct interval){start_ns, end_ns},
                                         2 * alignment->event_ns + RESOLUTION_NS);
    /* It encloses other threads' work, and how much of that is no longer known. */
    if (claimed.end_ns < end_ns && claimed.end_ns == tail->forgotten_ns) {
        span.quality = SPAN_DISTURBED;
    }
    start_ns = claimed.start_ns;
    end_ns = claimed.end_ns;
    span.start_ns = (uint64_t)larger(0, start_ns - offset_ns);
    span.event_ns = (uint64_t)alignment->event_ns;
    span.length_ns = (uint64_t)(end_ns - start_ns);
    span.limit_ns = end_ns - start_ns < unclaimed_ns ? span.length_ns
                                                     : (uint64_t)larger(0, end_ns - earliest_ns);
    return span;
}

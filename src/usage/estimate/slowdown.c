#include "usage/estimate/slowdown.h"

#include "base/clock.h"
#include "state/budget.h"
#include "usage/estimate/placing.h"
#include "usage/observers.h"

/* A call blocks while its stream has this many operations unfinished, events included. Measured on
 * an H100; recordings from a V100 and an A100 show about the same. */
#define QUEUE_PLACES 1022
#define REMEMBERED 1024
/* A call that finds the queue within this of full may have blocked. */
#define QUEUE_DOUBT 8
/* Work that starts later than this after it could have was waiting for something else. */
#define HELD_NS (20 * US_NS)
/* What a timed launch cost is reported to the budget for this many at a time, or after this long.
 */
#define REPORT_TIMED 256
#define REPORT_NS SECOND_NS
/* A timed launch's own time beyond this was spent setting something up. */
#define EVENTS_MOST_NS (10 * US_NS)

/* A "lead" is how much earlier something would have happened without the library. */
struct shadow {
    uint64_t end_ns;        /* of its latest work, as it really was */
    int64_t lead_ns;        /* of that end */
    uint64_t last_event_ns; /* of the end event after it */
    uint64_t recorded_ns;   /* when that event was recorded, if its work had ended by then */
    uint64_t call_ns;       /* what a launch call takes if it does not block */
    uint64_t count;
    uint64_t finished;
    uint64_t places; /* that the unfinished work takes, with its events */
    struct {
        uint64_t end_ns;
        uint64_t shadow_end_ns;
    } latest[REMEMBERED];
    uint8_t latest_places[REMEMBERED];
};

counter slowdown_ns;

static struct arena memory = {.quota_bytes = MIB / 2};
static struct shadow *shadows[MODELLED_STREAMS];

/* One lead serves for all threads, since those of a training loop wait for each other. */
static struct run {
    int64_t cpu_lead_ns;
    uint64_t end_ns; /* of all calls and work so far, as it was and as it would have been */
    uint64_t shadow_end_ns;
    int64_t lead_at_reset_ns;
    int64_t reported_lead_ns;
    uint64_t reported_at_ns;
    uint64_t timed;
    uint64_t other_ns; /* the library's time since the last report that no event caused */
} run;

static struct shadow *shadow_of(const struct stream_model *stream) {
    struct shadow **shadow = stream ? &shadows[stream - stream_models] : NULL;
    if (shadow && !*shadow) {
        *shadow = arena_alloc(&memory, sizeof **shadow);
    }
    return shadow ? *shadow : NULL;
}

static uint64_t shifted(uint64_t ns, int64_t lead_ns) {
    return lead_ns > 0 ? excess(ns, (uint64_t)lead_ns) : ns + (uint64_t)-lead_ns;
}

/* Frees the call of the time that it was blocked, and blocks it as long as it would have been. */
static void pass_through_queue(struct shadow *shadow, const struct logged_call *call) {
    for (; shadow->finished < shadow->count; shadow->finished++) {
        size_t at = shadow->finished % REMEMBERED;
        if (shadow->latest[at].end_ns > call->called_ns &&
            shadow->count - shadow->finished < REMEMBERED) {
            break;
        }
        shadow->places -= shadow->latest_places[at];
    }
    uint64_t call_ns = excess(excess(call->returned_ns, call->called_ns), call->own_ns);
    if (shadow->places + QUEUE_DOUBT < QUEUE_PLACES || shadow->call_ns == 0) {
        shadow->call_ns = shadow->call_ns
                              ? (15 * shadow->call_ns + lesser(call_ns, 2 * shadow->call_ns)) / 16
                              : call_ns;
    } else {
        run.cpu_lead_ns += (int64_t)excess(call_ns, shadow->call_ns);
    }
    if (shadow->count >= QUEUE_PLACES) {
        uint64_t room_ns =
            shadow->latest[(shadow->count - QUEUE_PLACES) % REMEMBERED].shadow_end_ns;
        run.cpu_lead_ns -= (int64_t)excess(room_ns, shifted(call->returned_ns, run.cpu_lead_ns));
    }
}

/* The lead of what the work waited for: other work that ended just before it started, else the CPU.
 */
static int64_t lead_of_holder(const struct shadow *held, uint64_t start_ns) {
    for (size_t i = 0; i < MODELLED_STREAMS; i++) {
        const struct shadow *other = shadows[i];
        for (uint64_t count = other && other != held ? other->count : 0;
             count-- > 0 && other->count - count <= REMEMBERED;) {
            uint64_t end_ns = other->latest[count % REMEMBERED].end_ns;
            if (end_ns + HELD_NS < start_ns) {
                break;
            }
            if (end_ns <= start_ns) {
                return (int64_t)(end_ns - other->latest[count % REMEMBERED].shadow_end_ns);
            }
        }
    }
    return run.cpu_lead_ns;
}

static int64_t smaller_lead(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static void add_work(struct shadow *shadow, const struct placed_call *call) {
    const struct logged_call *logged = &call->read.logged;
    bool timed = call->event_ns > 0 || logged->flags & CALL_TIMED;
    bool blocked = logged->wait == WAIT_COPY || logged->flags & CALL_BLOCKS;
    int64_t lead_before_ns = run.cpu_lead_ns;
    run.cpu_lead_ns += logged->own_ns;
    if (!blocked) {
        pass_through_queue(shadow, logged);
    }
    uint64_t ready_ns = call->ready_ns ? call->ready_ns : logged->returned_ns;
    uint64_t shadow_ready_ns = blocked ? shifted(logged->called_ns, lead_before_ns)
                                       : shifted(logged->returned_ns, run.cpu_lead_ns);
    uint64_t free_ns = shadow->end_ns + shadow->last_event_ns + call->event_ns;
    uint64_t delay_ns = excess(call->start_ns, greater(free_ns, ready_ns));
    /* Behind an event a kernel is dispatched later than behind a kernel, by about half an event. */
    delay_ns = excess(delay_ns, free_ns > ready_ns ? call->event_ns / 2 : 0);
    uint64_t could_start_ns = greater(shifted(shadow->end_ns, shadow->lead_ns), shadow_ready_ns);
    shadow->lead_ns = delay_ns <= HELD_NS ? (int64_t)(call->start_ns - could_start_ns - delay_ns)
                                          : smaller_lead((int64_t)(call->start_ns - could_start_ns),
                                                         lead_of_holder(shadow, call->start_ns));
    shadow->end_ns = call->end_ns;
    shadow->last_event_ns = call->event_ns;
    shadow->recorded_ns =
        timed && blocked && call->end_ns <= logged->returned_ns + HELD_NS ? logged->returned_ns : 0;
    size_t at = shadow->count++ % REMEMBERED;
    if (shadow->count - shadow->finished > REMEMBERED) {
        shadow->places -= shadow->latest_places[at];
        shadow->finished++;
    }
    shadow->latest[at].end_ns = call->end_ns;
    shadow->latest[at].shadow_end_ns = shifted(call->end_ns, shadow->lead_ns);
    shadow->places += shadow->latest_places[at] = timed ? 3 : 1;
    if (blocked && call->end_ns <= logged->returned_ns + HELD_NS) {
        run.cpu_lead_ns = shadow->lead_ns + logged->own_ns / 2;
    }
    run.timed += timed;
    run.end_ns = greater(run.end_ns, call->end_ns);
    run.shadow_end_ns = greater(run.shadow_end_ns, shadow->latest[at].shadow_end_ns);
}

/* A wait ends as long after the later of its call and its work as it really did. */
static void add_wait(const struct shadow *shadow, const struct logged_call *call) {
    uint64_t shadow_called_ns = shifted(call->called_ns, run.cpu_lead_ns);
    if (shadow->end_ns <= call->returned_ns) {
        uint64_t released_ns = lesser(
            greater(shadow->end_ns + shadow->last_event_ns, call->called_ns), call->returned_ns);
        /* Right after a blocking copy it waits for nothing but our end event. */
        if (call->returned_ns <= shadow->recorded_ns + EVENTS_MOST_NS) {
            released_ns = call->returned_ns;
        }
        run.cpu_lead_ns = (int64_t)(released_ns - greater(shifted(shadow->end_ns, shadow->lead_ns),
                                                          shadow_called_ns));
    } else if (call->returned_ns > call->called_ns + HELD_NS) {
        /* It waited for earlier work than the stream's latest. */
        run.cpu_lead_ns =
            smaller_lead(shadow->lead_ns, (int64_t)(call->returned_ns - shadow_called_ns));
    }
}

void slowdown_add(const struct placed_call *call) {
    const struct logged_call *logged = &call->read.logged;
    struct shadow *shadow = shadow_of(call->stream);
    int64_t lead_before_ns = run.cpu_lead_ns;
    if (!shadow) {
        run.cpu_lead_ns += logged->own_ns;
    } else if (logged->flags & CALL_IS_WORK) {
        add_work(shadow, call);
    } else {
        run.cpu_lead_ns += logged->own_ns;
        add_wait(shadow, logged);
    }
    run.other_ns += excess(logged->own_ns, logged->flags & CALL_TIMED ? EVENTS_MOST_NS : 0);
    if (run.cpu_lead_ns != lead_before_ns) {
        observers_see_slowdown(logged->returned_ns, run.cpu_lead_ns - lead_before_ns);
    }
    run.end_ns = greater(run.end_ns, logged->returned_ns);
    run.shadow_end_ns = greater(run.shadow_end_ns, shifted(logged->returned_ns, run.cpu_lead_ns));
    int64_t lead_ns = (int64_t)(run.end_ns - run.shadow_end_ns);
    STORE(slowdown_ns,
          lead_ns > run.lead_at_reset_ns ? (uint64_t)(lead_ns - run.lead_at_reset_ns) : 0);
    if (run.timed >= REPORT_TIMED && logged->returned_ns > run.reported_at_ns + REPORT_NS) {
        uint64_t slower_ns =
            lead_ns > run.reported_lead_ns ? (uint64_t)(lead_ns - run.reported_lead_ns) : 0;
        budget_learn_slowdown(excess(slower_ns, run.other_ns), run.timed);
        run.reported_lead_ns = lead_ns > run.reported_lead_ns ? lead_ns : run.reported_lead_ns;
        run.reported_at_ns = logged->returned_ns;
        run.timed = run.other_ns = 0;
    }
}

static void clear_figures(void) {
    run.lead_at_reset_ns = (int64_t)(run.end_ns - run.shadow_end_ns);
    STORE(slowdown_ns, 0);
}

static const struct observer of_resets = {.reset = clear_figures};
OBSERVER(of_resets);

static void reset_after_fork(void) {
    run = (struct run){0};
    STORE(slowdown_ns, 0);
    memset(shadows, 0, sizeof shadows);
    arena_release(&memory);
}
AFTER_FORK(reset_after_fork);

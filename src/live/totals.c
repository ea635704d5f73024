#include "live/totals.h"

#include "calls/marked_steps.h"
#include "collect/collector.h"
#include "device/context.h"
#include "state/control.h"
#include "usage/observers.h"

/* A read gives the collector CATCH_UP_NS to count the latest calls; it never waits for the GPU in a
 * pass. Sums younger than FRESH_NS will do, so that a tight loop isn't slowed by that. */
#define CATCH_UP_NS (400 * US_NS)
#define FRESH_NS (5 * MS_NS)
/* A collector that has only just started needs longer, and the read would have no figure at all. */
#define FIRST_PASS_NS (20 * MS_NS)

_Static_assert(DEVICE_LIMIT <= GPUTIME_DEVICES_, "each device has a place");

/* The collector's own. The times are on the CPU's clock. */
static struct progress {
    struct gputime_totals_ sums;
    uint64_t latest_call_ns;  /* of a launch or copy */
    uint64_t latest_known_ns; /* the same, among those whose time on the GPU is known */
    uint64_t latest_end_ns;
    uint64_t origin_ns; /* the first work's start, on the recording clock */
    bool began;
} progress;

/* As of the latest pass, so that busy time and the time that it is a part of belong together. */
static struct published {
    counter launches;
    counter wait_ns;
    counter known_ns;
    counter busy_ns[DEVICE_LIMIT];
} published;

static counter caught_up_at_ns;

static void see_call(const struct call *call) {
    if (call->kernel) {
        progress.sums.launches++;
        progress.latest_call_ns = greater(progress.latest_call_ns, call->called_ns);
    }
    if (call->wait != WAIT_KIND_COUNT && wait_is_for_gpu(call->wait)) {
        progress.sums.wait_ns += excess(call->returned_ns, call->called_ns);
    }
}

static void see_work(int device, const struct gpu_work *work, uint64_t busy_ns) {
    if (!progress.began) {
        progress.began = true;
        progress.origin_ns = excess(work->start_ns, LOAD(control.paused_ns));
    }
    progress.sums.busy_ns[device] += busy_ns;
    progress.latest_known_ns = greater(progress.latest_known_ns, work->returned_ns);
    progress.latest_end_ns = greater(progress.latest_end_ns, work->end_ns);
}

/* Once the latest launch has ended, the GPU is known to have been idle ever since. */
static uint64_t known_until_ns(void) {
    uint64_t now_ns = clock_now_ns();
    bool drained = progress.latest_known_ns >= progress.latest_call_ns;
    uint64_t until_ns = drained ? greater(now_ns, progress.latest_end_ns) : progress.latest_end_ns;
    return excess(until_ns, excess(now_ns, control_clock_ns(now_ns)));
}

static void publish(bool last) {
    (void)last;
    STORE(published.launches, progress.sums.launches);
    STORE(published.wait_ns, progress.sums.wait_ns);
    if (progress.began) {
        for (size_t device = 0; device < DEVICE_LIMIT; device++) {
            STORE(published.busy_ns[device], progress.sums.busy_ns[device]);
        }
        counter_raise(&published.known_ns, excess(known_until_ns(), progress.origin_ns));
    }
}

static const struct observer keeper = {.call = see_call, .work = see_work, .pass_ended = publish};
OBSERVER(keeper);

void totals_read(struct gputime_totals_ *totals) {
    struct step_totals steps = steps_so_far();
    *totals = (struct gputime_totals_){.steps = steps.count,
                                       .steps_ns = steps.wall_ns,
                                       .launches = LOAD(published.launches),
                                       .wait_ns = LOAD(published.wait_ns),
                                       .known_ns = LOAD(published.known_ns)};
    for (size_t device = 0; device < DEVICE_LIMIT; device++) {
        totals->busy_ns[device] = LOAD(published.busy_ns[device]);
    }
}

void totals_read_fresh(struct gputime_totals_ *totals) {
    uint64_t now_ns = clock_now_ns();
    if (LOAD(collector_state) == COLLECTOR_RUNNING &&
        excess(now_ns, LOAD(caught_up_at_ns)) >= FRESH_NS) {
        bool is_first = atomic_exchange(&caught_up_at_ns, now_ns) == 0 && !LOAD(published.launches);
        collector_run_pass(deadline_in(is_first ? FIRST_PASS_NS : CATCH_UP_NS));
    }
    totals_read(totals);
}

static void reset_after_fork(void) {
    progress = (struct progress){0};
    published = (struct published){0};
    STORE(caught_up_at_ns, 0);
}
AFTER_FORK(reset_after_fork);

/* A launch's chance is in proportion to its usual length, so that long kernels are always timed
 * and pay for it, and it is halved or doubled as the account runs into debt or credit. */
#include "state/budget.h"

#include "base/clock.h"
#include "base/hooks.h"

/* The rest of the budget is left for counting, which is not measured launch by launch. */
#define SPENT_PERCENT 80
/* Credit that is older than this lapses, so a quiet hour can't be spent in one burst. */
#define SAVINGS_NS SECOND_NS
/* The chances double or halve for each this many timed launches' worth of credit or debt. */
#define LAUNCHES_PER_DOUBLING 16
#define REVIEW_PERIOD 16
#define MOST_HALVINGS 14
/* A site is timed at its first launch, unless the debt is this many halvings deep. */
#define HOPELESS (-1024)

counter budget_event_ns;
static counter paid_until_ns; /* the run's time up to which the budget is spent */

static int log2_of(uint64_t value) {
    return 63 - __builtin_clzll(value | 1);
}

/* How much of the run it takes to earn that cost. */
static uint64_t time_to_earn_ns(uint64_t cost_ns) {
    return cost_ns * (1000000 * 100 / SPENT_PERCENT) / settings.budget_ppm;
}

static void review(struct budget_view *view, uint64_t now_ns) {
    uint64_t paid_ns = LOAD(paid_until_ns);
    uint64_t lapsed_ns = paid_ns ? excess(now_ns, SAVINGS_NS) : now_ns;
    if (paid_ns < lapsed_ns) {
        counter_raise(&paid_until_ns, paid_ns = lapsed_ns);
    }
    int64_t doublings =
        (int64_t)(now_ns - paid_ns) / (int64_t)(LAUNCHES_PER_DOUBLING * view->price_ns + 1);
    view->doublings = doublings > 64 ? 64 : doublings < HOPELESS ? HOPELESS : (int)doublings;
    view->until_review = REVIEW_PERIOD;
}

static uint64_t draw(struct budget_view *view) {
    if (UNLIKELY(view->random == 0)) {
        view->random = clock_cycles() ^ (uintptr_t)view;
    }
    uint64_t bits = view->random += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    return (bits ^ bits >> 27) * 0x94d049bb133111eb;
}

static int halvings_for(const struct budget_view *view, const struct site *site) {
    if (!site || LOAD(site->epoch) != LOAD(control.epoch)) {
        return view->doublings == HOPELESS ? MOST_HALVINGS / 2 : 0;
    }
    int usual_log2 = LOAD(site->usual_log2);
    int by_length = (usual_log2 ? log2_of(view->price_ns) - usual_log2 : 0) - view->doublings;
    /* About 2 in N for a site's Nth launch, so that each has a few samples all through the run. */
    int by_count =
        log2_of(LOAD(site->tally.calls) + 1) - 1 - (view->doublings < 0 ? view->doublings : 0);
    int halvings = by_length < by_count ? by_length : by_count;
    return halvings < 0 ? 0 : halvings > MOST_HALVINGS ? MOST_HALVINGS : halvings;
}

int budget_choose(struct thread_state *state, const struct site *site) {
    struct budget_view *view = &state->budget;
    if (UNLIKELY(view->until_review-- <= 0)) {
        review(view, clock_now_ns());
    }
    int halvings = halvings_for(view, site);
    return halvings == 0 || draw(view) >> (64 - halvings) == 0 ? halvings : NOT_CHOSEN;
}

void budget_spend(struct thread_state *state, uint64_t cpu_ns, uint64_t now_ns) {
    struct budget_view *view = &state->budget;
    uint64_t price_ns = time_to_earn_ns(cpu_ns + 2 * LOAD(budget_event_ns));
    view->price_ns = view->price_ns ? (7 * view->price_ns + price_ns) / 8 : price_ns;
    counter_add(&paid_until_ns, price_ns);
    review(view, now_ns);
}

static void reset_after_fork(void) {
    STORE(paid_until_ns, 0);
}
AFTER_FORK(reset_after_fork);

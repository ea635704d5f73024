#include "state/budget.h"

#include "base/hooks.h"

/* So that a short run is exact. */
#define FIRST_LAUNCHES 10000
/* The rest of the budget is left for counting, which is not charged launch by launch. */
#define SPENT_PERCENT 80
/* What windows spend of that. The estimates gain little from more. */
#define WINDOW_SHARE_DIVISOR 5
/* And the most that single launches of uncertain length do. */
#define EXTRAS_SHARE_DIVISOR 2
/* Short, since a window's events take places in the launch queue. */
#define WINDOW_LAUNCHES 32
/* Credit that is older than this lapses, so a quiet hour can't be spent in one burst. */
#define SAVINGS_NS (10 * SECOND_NS)
/* Launches that must not be missed are timed until the debt is this deep. */
#define OVERDRAFT_NS (20 * SECOND_NS)
/* The pace of launches is measured over this time, or this many of them. */
#define PERIOD_NS SECOND_NS
#define PERIOD_LAUNCHES 32768
/* A thread tells the account of its launches in lots of this size. */
#define LOT_LAUNCHES 256
/* Until a site's length is known, this many of its first launches are timed, and about one in as
 * many of the next. */
#define UNKNOWN_SITE_LAUNCHES 8
#define SEEN_BITS 65536

_Atomic uint8_t budget_wanted[BUDGET_POSITIONS];

static struct account_book {
    counter paid_until_ns;   /* the run's time up to which the budget is spent */
    counter extras_until_ns; /* the same for single launches that would improve the estimate */
    counter launches;
    counter cpu_ns;      /* what one launch's events usually take on its thread */
    counter event_ns;    /* one event on the GPU */
    counter measured_ns; /* the slowdown per timed launch, with the launch queue's part */
    counter period_began_ns;
    counter period_began_launches;
    counter window_period; /* launches from one window to the next; 0 while all fit */
    _Atomic bool has_left_out;
} book;

static counter seen_handles[SEEN_BITS / 64];
static counter seen_sites[SEEN_BITS / 64];

void budget_note_left_out(void) {
    if (UNLIKELY(!LOAD(book.has_left_out))) {
        STORE(book.has_left_out, true);
    }
}

bool budget_has_left_out(void) {
    return LOAD(book.has_left_out);
}

/* A launch slows whichever of the CPU and the GPU the program waits for. On the GPU its two events
 * cost about as much as three, since they also delay the kernel's dispatch. */
static uint64_t price_ns(void) {
    return greater(LOAD(book.cpu_ns) * 3 / 2, LOAD(book.event_ns) * 3);
}

static uint64_t full_price_ns(void) {
    return greater(price_ns(), LOAD(book.measured_ns));
}

/* How much of the run it takes to earn that cost. */
static uint64_t time_to_earn_ns(uint64_t cost_ns) {
    return cost_ns * (1000000 * 100 / SPENT_PERCENT) / settings.budget_ppm;
}

/* Falls fast and rises slowly, so that one pre-empted call hardly moves the price. */
void budget_spend(uint64_t cpu_ns) {
    uint64_t usual_ns = LOAD(book.cpu_ns);
    uint64_t next_ns = usual_ns ? (7 * usual_ns + lesser(cpu_ns, 2 * usual_ns + 8)) / 8 : cpu_ns;
    if (next_ns != usual_ns) {
        STORE(book.cpu_ns, next_ns);
    }
    counter_add(&book.paid_until_ns, time_to_earn_ns(price_ns()));
}

void budget_learn_event_cost(uint64_t event_ns) {
    if (event_ns != LOAD(book.event_ns)) {
        STORE(book.event_ns, event_ns);
    }
}

void budget_learn_slowdown(uint64_t slowdown_ns, uint64_t timed) {
    STORE(book.measured_ns, (3 * LOAD(book.measured_ns) + slowdown_ns / timed) / 4);
    if (budget_is_on()) {
        counter_add(&book.paid_until_ns, time_to_earn_ns(excess(slowdown_ns, timed * price_ns())));
    }
}

/* Sets the distance between windows from the pace of the launches since the last time. */
static void end_period(uint64_t now_ns, uint64_t launches, bool in_debt) {
    uint64_t length_ns = excess(now_ns, atomic_exchange(&book.period_began_ns, now_ns));
    uint64_t count = excess(launches, atomic_exchange(&book.period_began_launches, launches));
    uint64_t interval_ns = length_ns / greater(count, 1) + 1;
    uint64_t earning_ns = time_to_earn_ns(full_price_ns());
    uint64_t period = earning_ns * WINDOW_SHARE_DIVISOR * WINDOW_LAUNCHES / interval_ns;
    bool all_fit = earning_ns <= interval_ns && !in_debt;
    STORE(book.window_period, all_fit ? 0 : greater(period, 2 * (uint64_t)WINDOW_LAUNCHES));
}

/* Reports the thread's launches. Returns whether all are to be timed. */
static bool review(struct budget_view *view, uint64_t now_ns) {
    uint64_t launches = LOAD(book.launches);
    bool is_early = launches < FIRST_LAUNCHES;
    if (UNLIKELY(launches == 0)) {
        STORE(book.period_began_ns, now_ns);
        STORE(book.paid_until_ns, now_ns);
        STORE(book.extras_until_ns, now_ns);
    }
    bool period_is_over = excess(now_ns, LOAD(book.period_began_ns)) >= PERIOD_NS ||
                          excess(launches, LOAD(book.period_began_launches)) >= PERIOD_LAUNCHES;
    if (is_early || period_is_over || view->unreported >= LOT_LAUNCHES) {
        launches = atomic_fetch_add(&book.launches, view->unreported) + view->unreported;
        view->unreported = 0;
        counter_raise(&book.paid_until_ns, excess(now_ns, SAVINGS_NS));
    }
    /* A second of grace, for a program whose launches come in bursts. */
    bool in_debt = LOAD(book.paid_until_ns) > now_ns + PERIOD_NS;
    if (period_is_over || (!is_early && in_debt && LOAD(book.window_period) == 0)) {
        end_period(now_ns, launches, in_debt);
    }
    return is_early || LOAD(book.window_period) == 0;
}

static uint64_t draw(struct budget_view *view) {
    uint64_t bits = view->random += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* The distance is drawn in launches, not in time, so that windows fall on every part of a loop
 * equally often. */
static bool is_in_window(struct budget_view *view, uint32_t launches) {
    int64_t period = (int64_t)LOAD(book.window_period);
    view->until_window -= launches;
    if (view->until_window <= 0 || view->until_window > 2 * period) {
        view->window_left = WINDOW_LAUNCHES;
        view->until_window = period / 2 + (int64_t)(draw(view) % ((uint64_t)period + 1));
    }
    bool inside = view->window_left > 0;
    view->window_left -= inside;
    return inside;
}

/* True the first time that it is asked, unless another key has taken its bit. */
static bool is_new(counter seen[SEEN_BITS / 64], struct key key) {
    uint32_t bit = key_hash(&key) % SEEN_BITS;
    uint64_t mask = UINT64_C(1) << bit % 64;
    return !(LOAD(seen[bit / 64]) & mask) && !(atomic_fetch_or(&seen[bit / 64], mask) & mask);
}

static bool pay_for_extra(uint64_t now_ns) {
    if (LOAD(book.extras_until_ns) > now_ns) {
        return false;
    }
    counter_raise(&book.extras_until_ns, excess(now_ns, SAVINGS_NS));
    counter_add(&book.extras_until_ns, EXTRAS_SHARE_DIVISOR * time_to_earn_ns(full_price_ns()));
    return true;
}

/* Whether the estimate of the launches around it needs this one, and the account can pay. */
static bool is_needed(const struct thread_state *state, const struct budget_question *launch,
                      uint64_t pause_ns) {
    const struct budget_view *view = &state->budget;
    /* Only an event can tell whether untimed work ran on through a pause, unless a wait has. */
    uint64_t unseen_ns = state->last_was_timed || view->waited ? 0 : pause_ns;
    /* After a wait the stream is idle, which lets the event tie the GPU's clock to the CPU's. */
    bool aligns = view->waited && launch->now_ns - view->aligned_at_ns >= BUDGET_PROGRESS_NS;
    if (unseen_ns >= BUDGET_PROGRESS_NS || aligns) {
        return true;
    }
    uint64_t debt_ns = excess(LOAD(book.paid_until_ns), launch->now_ns);
    if (view->untimed_ns >= BUDGET_PROGRESS_NS && (settings.hang_ns || debt_ns < OVERDRAFT_NS)) {
        return true;
    }
    const struct site *site = launch->site;
    struct key of_site = {.first = launch->handle,
                          .second = (void *)((uintptr_t)launch->region + launch->size_class)};
    bool is_young =
        site ? LOAD(site->usual_ns) == 0 && LOAD(site->tally.calls) < UNKNOWN_SITE_LAUNCHES
             : is_new(seen_sites, of_site);
    if (is_young) {
        return debt_ns < OVERDRAFT_NS;
    }
    bool is_wanted =
        unseen_ns >= BUDGET_QUIET_NS || LOAD(budget_wanted[launch->position % BUDGET_POSITIONS]);
    return is_wanted && debt_ns < OVERDRAFT_NS && pay_for_extra(launch->now_ns);
}

bool budget_times(struct thread_state *state, const struct budget_question *launch) {
    struct budget_view *view = &state->budget;
    if (launch->site && budget_leaves_out(view, launch->site, launch->position, launch->now_ns)) {
        return false;
    }
    uint64_t pause_ns = launch->now_ns - view->last_call_ns;
    view->last_call_ns = launch->now_ns;
    view->countdown--;
    uint32_t launches = (uint32_t)((int32_t)view->granted - view->countdown);
    view->unreported += launches;
    if (launch->site) {
        uint32_t usual_ns = LOAD(launch->site->usual_ns);
        view->untimed_ns += usual_ns ? usual_ns : BUDGET_PROGRESS_NS / UNKNOWN_SITE_LAUNCHES;
    }
    bool is_first = !launch->site && is_new(seen_handles, (struct key){.first = launch->handle});
    bool timed = review(view, launch->now_ns);
    view->granted = 1;
    if (!timed) {
        /* Even if this one is timed: budget_leaves_out passes over the next without a word. */
        budget_note_left_out();
        /* Timed launches amid lost ones would make the time between them look idle. */
        timed = is_in_window(view, launches) || is_needed(state, launch, pause_ns);
        timed = is_first || (timed && !state->log.lost);
        view->granted =
            view->window_left ? 1 : (uint32_t)lesser((uint64_t)view->until_window, LOT_LAUNCHES);
    }
    view->countdown = (int32_t)view->granted;
    if (timed) {
        /* At a fixed distance, the launches that show progress could keep step with the loop. */
        view->untimed_ns = draw(view) % (BUDGET_PROGRESS_NS / 8);
        view->aligned_at_ns = view->waited ? launch->now_ns : view->aligned_at_ns;
    }
    view->waited = false;
    return timed;
}

static void reset_after_fork(void) {
    book = (struct account_book){0};
    memset(seen_handles, 0, sizeof seen_handles);
    memset(seen_sites, 0, sizeof seen_sites);
}
AFTER_FORK(reset_after_fork);

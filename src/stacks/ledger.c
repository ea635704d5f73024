#include "stacks/ledger.h"

#include "base/clock.h"
#include "base/hooks.h"
#include "stacks/memory.h"

#define MARKS_PER_AGE 128
#define MARK_LIMIT 8192
/* A loader is rarely this late in every step, while requests often are. */
#define LONG_SILENCE_NS (100 * MS_NS)

/* A suspect's totals at some time. Where start-up ends is known only later, so these are kept to be
 * subtracted: densely at first, and ever more thinly. */
struct mark {
    const struct mark *earlier;
    uint64_t at_ns;
    struct amounts totals;
};

struct table suspects = TABLE_OF(struct suspect, 1024, MIB / 4);
struct table stack_totals = TABLE_OF(struct stack_total, 2048, MIB / 8);
static size_t mark_count;
static uint64_t origin_ns;

struct suspect *suspect_of(const void *where, struct suspect_sort sort) {
    return table_find_or_add(&suspects,
                             (struct key){where, NULL, (const char *)&sort, sizeof sort, 0});
}

static struct amounts totals_of(const struct suspect *suspect) {
    struct amounts totals;
    for (size_t i = 0; i < AMOUNT_KINDS; i++) {
        totals.of[i] = LOAD(suspect->totals[i]);
    }
    return totals;
}

static uint64_t weight_ns(const struct amounts *amounts) {
    return amounts->of[AMOUNT_IDLE] + amounts->of[AMOUNT_GAIN];
}

void suspect_charge(struct suspect *suspect, uint64_t at_ns, struct amounts amounts) {
    origin_ns = origin_ns ? origin_ns : at_ns;
    struct amounts totals = totals_of(suspect);
    const struct mark *last = LOAD(suspect->last_mark);
    /* A call to the driver is a finding by its count alone. */
    bool is_due = !last ||
                  weight_ns(&totals) + weight_ns(&amounts) - weight_ns(&last->totals) >
                      greater(MS_NS, excess(at_ns, origin_ns) / MARKS_PER_AGE) ||
                  (sort_of(&suspect->key).kind == FINDING_DRIVER &&
                   totals.of[AMOUNT_COUNT] > last->totals.of[AMOUNT_COUNT] * 9 / 8);
    struct mark *mark =
        is_due && mark_count < MARK_LIMIT ? arena_alloc(&stacks_memory, sizeof *mark) : NULL;
    if (mark) {
        mark_count++;
        *mark = (struct mark){last, at_ns, totals};
        STORE(suspect->last_mark, mark);
    }
    for (size_t i = 0; i < AMOUNT_KINDS; i++) {
        counter_add_own(&suspect->totals[i], amounts.of[i]);
    }
    STORE(suspect->last_ns, at_ns);
}

struct amounts suspect_since(const struct suspect *suspect, uint64_t since_ns) {
    const struct mark *first = LOAD(suspect->last_mark);
    while (first && first->earlier && first->earlier->at_ns >= since_ns) {
        first = first->earlier;
    }
    struct amounts amounts = totals_of(suspect);
    bool is_over = LOAD(suspect->last_ns) < since_ns;
    for (size_t i = 0; i < AMOUNT_KINDS; i++) {
        amounts.of[i] = is_over ? 0 : excess(amounts.of[i], first ? first->totals.of[i] : 0);
    }
    return amounts;
}

uint64_t stack_charge(const struct stack *stack, struct suspect_sort sort, uint64_t idle_ns) {
    struct stack_total *total = table_find_or_add(
        &stack_totals, (struct key){stack, NULL, (const char *)&sort, sizeof sort, 0});
    if (!total) {
        return idle_ns;
    }
    counter_add_own(&total->idle_ns, idle_ns);
    return LOAD(total->idle_ns);
}

/* A majority vote: each activity's time cancels as much of the leading one's. */
void suspect_sleeps(struct suspect *suspect, enum activity activity, uint64_t idle_ns) {
    if (activity == LOAD(suspect->sleeps_in)) {
        suspect->sleep_lead_ns += idle_ns;
    } else if (idle_ns > suspect->sleep_lead_ns) {
        STORE(suspect->sleeps_in, activity);
        suspect->sleep_lead_ns = idle_ns - suspect->sleep_lead_ns;
    } else {
        suspect->sleep_lead_ns -= idle_ns;
    }
}

/* Two of three signs must hold: a socket, long silences, and irregular ones. */
static bool sleeps_like_a_server(enum activity activity, struct amounts amounts) {
    uint64_t count = amounts.of[AMOUNT_COUNT];
    bool is_long = count > 0 && amounts.of[AMOUNT_IDLE] / count >= LONG_SILENCE_NS;
    bool is_irregular = count >= 3 && 2 * amounts.of[AMOUNT_UNEVEN] >= count;
    return activity == ACTIVITY_REQUEST ||
           (activity != ACTIVITY_FILE &&
            (activity == ACTIVITY_SOCKET) + is_long + is_irregular >= 2);
}

enum activity suspect_activity(const struct suspect *suspect, struct amounts amounts) {
    struct suspect_sort sort = sort_of(&suspect->key);
    enum activity by_frames = sort.activity;
    bool is_vague =
        by_frames == ACTIVITY_NONE || by_frames == ACTIVITY_SOCKET || by_frames == ACTIVITY_THREAD;
    bool asleep = amounts.of[AMOUNT_ASLEEP] > amounts.of[AMOUNT_IDLE] / 4 * 3;
    if (sort.kind > FINDING_BEFORE || !is_vague || !asleep) {
        return by_frames;
    }
    enum activity by_kernel = LOAD(suspect->sleeps_in);
    enum activity activity =
        by_frames == ACTIVITY_NONE || by_kernel == ACTIVITY_REQUEST ? by_kernel : by_frames;
    if (stack_read(LOAD(suspect->stack)).does_a_chore) {
        return activity == ACTIVITY_REQUEST ? ACTIVITY_THREAD : activity;
    }
    return sleeps_like_a_server(activity, amounts) ? ACTIVITY_REQUEST : activity;
}

/* Marks stay where they are, since a report may be reading them. */
void ledger_clear(void) {
    for (uint32_t id = 0; id < LOAD(suspects.ids_used); id++) {
        struct suspect *suspect = table_at(&suspects, id);
        STORE(suspect->last_mark, NULL);
        STORE(suspect->followed, 0);
        suspect->stack_ns = suspect->sleep_lead_ns = 0;
        for (size_t i = 0; i < AMOUNT_KINDS; i++) {
            STORE(suspect->totals[i], 0);
        }
    }
    for (uint32_t id = 0; id < LOAD(stack_totals.ids_used); id++) {
        STORE(((struct stack_total *)table_at(&stack_totals, id))->idle_ns, 0);
    }
    origin_ns = 0;
}

static void reset_after_fork(void) {
    table_release(&suspects);
    table_release(&stack_totals);
    mark_count = 0;
    origin_ns = 0;
}
AFTER_FORK(reset_after_fork);

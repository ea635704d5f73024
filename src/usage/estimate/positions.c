#include "usage/estimate/positions.h"

#include "base/hooks.h"
#include "state/budget.h"
#include "usage/reset.h"

/* The table grows from the first size to the second, while its positions push each other out. */
#define FIRST_POSITIONS 2048
#define POSITION_LIMIT 32768
#define WAYS 8
/* Launches whose length or delay varies by this much are worth timing one by one. */
#define UNCERTAIN_NS 100e3F
#define COLLECTIVE_NS 20e3F
/* A delay up to this is dispatch time, and says what to expect of positions not yet timed. */
#define DISPATCH_MOST_NS 10000
/* One sample moves its context's pace by this part of its deviation at most, and a deviation counts
 * up to the second figure. So one kernel that changes hardly moves it, and two windows of them do.
 */
#define PACE_GAIN (1.0F / 16)
#define PACE_DEVIATION_MOST 0.2F
#define PACE_VARIANCE_GAIN (1.0F / 256)
/* A position whose lengths vary by more than this part of their mean says little about the pace. */
#define PACE_STEADY 0.03F
#define PACE_LEAST_TRUST 0.03F
#define EVENT_JITTER_NS 500.0F
#define RARELY 0.02F

struct position {
    uint32_t key;
    uint32_t used_at;
    struct usual length; /* at a pace of 1; for a wait, how often it left work unfinished */
    struct usual delay;
};

/* How much longer than at first all kernels of a context now take, as under a lower clock or with
 * longer inputs. Each position by itself would need a minute to learn that. */
struct pace {
    float growth;   /* 0.5 for half as long again */
    float variance; /* of the samples' relative deviation from it */
};

/* Two, so that the old table can be given back once the new one is filled. */
static struct arena memory[2] = {{.quota_bytes = 2 * MIB}, {.quota_bytes = 2 * MIB}};
static struct known {
    struct position *positions;
    uint32_t count;
    uint32_t pushed_out;
    uint32_t uses;
    bool in_second;
    struct usual any_delay[2]; /* of waits, and of work */
    struct pace paces[CONTEXT_LIMIT];
} known;

/* The position with that key, else the one that it would replace. */
static struct position *place_of(uint32_t key) {
    struct position *set = &known.positions[(size_t)(key >> 8) * WAYS & (known.count - 1)];
    struct position *oldest = set;
    for (struct position *position = set; position < set + WAYS; position++) {
        if (position->key == key) {
            return position;
        }
        oldest = known.uses - position->used_at > known.uses - oldest->used_at ? position : oldest;
    }
    return oldest;
}

static void grow(void) {
    struct known old = known;
    uint32_t count = old.count ? 2 * old.count : FIRST_POSITIONS;
    struct position *fresh = arena_alloc(&memory[!old.in_second], count * sizeof *fresh);
    known.pushed_out = 0;
    if (!fresh) {
        return;
    }
    known.positions = fresh;
    known.count = count;
    known.in_second = !old.in_second;
    for (uint32_t i = 0; i < old.count; i++) {
        if (old.positions[i].key != 0) {
            *place_of(old.positions[i].key) = old.positions[i];
        }
    }
    arena_release(&memory[old.in_second]);
}

static struct position *find(uint32_t key, bool adds) {
    if (adds && known.pushed_out >= known.count / 16 && known.count < POSITION_LIMIT) {
        grow();
    }
    struct position *position = known.count ? place_of(key) : NULL;
    if (!position || (position->key != key && !adds)) {
        return NULL;
    }
    if (position->key != key) {
        known.pushed_out += position->key != 0;
        *position = (struct position){.key = key};
    }
    position->used_at = ++known.uses;
    return position;
}

/* A kernel's launches at any position stand in where neither a position nor a site has a sample. */
static struct usual *kernel_length(const struct kernel *kernel, bool adds) {
    struct position *position = find(key_hash(&(struct key){.first = kernel}), adds);
    return position ? &position->length : NULL;
}

/* A collective lasts until the last rank arrives, which no earlier launch predicts. It is also
 * where most hangs are, and only events name those for certain. */
static void set_wanted(const struct logged_call *call, float mean_ns, float variance) {
    bool waits_for_others = LOAD(call_account(call).kernel->is_collective) &&
                            (settings.hang_ns || mean_ns >= COLLECTIVE_NS);
    uint8_t wanted = waits_for_others || variance >= UNCERTAIN_NS * UNCERTAIN_NS;
    if (LOAD(budget_wanted[call->position % BUDGET_POSITIONS]) != wanted) {
        STORE(budget_wanted[call->position % BUDGET_POSITIONS], wanted);
    }
}

static void learn_for_site(struct site *site, uint64_t length_ns) {
    struct site_estimate *estimate = site_estimate(site);
    if (estimate) {
        usual_learn(&estimate->length, length_ns);
        length_ns = (uint64_t)estimate->length.mean;
    }
    STORE(site->usual_ns, (uint32_t)lesser(length_ns + 1, UINT32_MAX));
}

static bool follows_pace(const struct logged_call *call) {
    const struct kernel *kernel = call_account(call).kernel;
    return !kernel_is_copy(kernel) && !LOAD(kernel->is_collective);
}

static struct pace pace_of(const struct logged_call *call) {
    return follows_pace(call) ? known.paces[call->context] : (struct pace){0};
}

/* Only from a position that has been estimated. While each launch is timed, the pace would follow
 * every step, and then stay at that of the last. */
static void learn_pace(const struct logged_call *call, const struct usual *usual, float length_ns) {
    if (usual->uses == 0 || usual->mean < EVENT_JITTER_NS || !follows_pace(call)) {
        return;
    }
    struct pace *pace = &known.paces[call->context];
    float steady = PACE_STEADY * usual->mean * PACE_STEADY * usual->mean;
    float trust =
        PACE_LEAST_TRUST + steady / (steady + usual->variance + EVENT_JITTER_NS * EVENT_JITTER_NS);
    float deviation = (float)clamped(length_ns / (1 + pace->growth) / usual->mean - 1, 2);
    pace->variance += PACE_VARIANCE_GAIN * trust * (deviation * deviation - pace->variance);
    pace->growth +=
        (1 + pace->growth) * PACE_GAIN * (float)clamped(trust * deviation, PACE_DEVIATION_MOST);
}

void position_learn_length(const struct logged_call *call, uint64_t length_ns) {
    struct account account = call_account(call);
    struct usual *of_kernel = kernel_length(account.kernel, true);
    if (of_kernel) {
        usual_learn(of_kernel, length_ns);
    }
    if (account.site) {
        learn_for_site(account.site, length_ns);
    }
    struct position *position = find(call->position, true);
    if (!position) {
        return;
    }
    /* In the kernel's percentiles it stands for the launches that were estimated since the last. */
    uint64_t stands_for = position->length.uses;
    learn_pace(call, &position->length, (float)length_ns);
    if (usual_learn(&position->length,
                    (uint64_t)((double)length_ns / (1 + pace_of(call).growth) + 0.5)) &&
        stands_for > 0 && call->epoch == (uint16_t)LOAD(collected_epoch)) {
        histogram_add_many(&account.kernel->gpu, length_ns, stands_for, &kernel_bucket_memory);
    }
    set_wanted(call, position->length.mean, position->length.variance + position->delay.variance);
}

void position_learn_delay(const struct logged_call *call, uint64_t delay_ns) {
    struct position *position = find(call->position, true);
    if (position) {
        usual_learn(&position->delay, delay_ns);
    }
    if (delay_ns <= DISPATCH_MOST_NS) {
        usual_learn(&known.any_delay[call->flags & CALL_IS_WORK], delay_ns);
    }
}

void position_learn_overhang(const struct logged_call *wait, uint64_t overhang_ns) {
    struct position *position = find(wait->position, true);
    if (position) {
        usual_learn(&position->length, overhang_ns > DISPATCH_MOST_NS);
    }
}

bool position_awaits_all(const struct logged_call *wait) {
    const struct position *position = find(wait->position, false);
    return position && position->length.samples > 1 && position->length.mean < RARELY;
}

struct expectation position_expect_length(const struct logged_call *call, float *sum_variance) {
    struct position *position = find(call->position, false);
    struct usual *usual = position ? &position->length : NULL;
    struct pace pace = {0};
    if (usual && usual->samples > 0) {
        pace = pace_of(call);
    } else {
        struct account account = call_account(call);
        struct site_estimate *estimate = account.site ? LOAD(account.site->estimate) : NULL;
        usual = estimate && estimate->length.samples ? &estimate->length
                                                     : kernel_length(account.kernel, false);
        set_wanted(call, usual ? usual->mean : 0,
                   usual ? usual->variance : UNCERTAIN_NS * UNCERTAIN_NS);
    }
    if (!usual) {
        *sum_variance = 0;
        return (struct expectation){0, -1};
    }
    float factor = 1 + pace.growth;
    float of_pace = pace.variance * usual->mean * usual->mean;
    *sum_variance = factor * factor * (usual_use(usual) + of_pace);
    return (struct expectation){factor * usual->mean,
                                factor * factor * (usual->variance + of_pace)};
}

struct expectation position_expect_delay(const struct logged_call *call) {
    const struct position *position = find(call->position, false);
    const struct usual *usual = position && position->delay.samples
                                    ? &position->delay
                                    : &known.any_delay[call->flags & CALL_IS_WORK];
    return (struct expectation){usual->mean, usual->variance};
}

static void reset_after_fork(void) {
    known = (struct known){0};
    arena_release(&memory[0]);
    arena_release(&memory[1]);
}
AFTER_FORK(reset_after_fork);

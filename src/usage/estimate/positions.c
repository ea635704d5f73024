#include "usage/estimate/positions.h"

#include "base/hooks.h"
#include "state/budget.h"
#include "usage/reset.h"

#define POSITION_LIMIT 16384
#define WAYS 4
/* Launches whose length or delay varies by this much are worth timing one by one. */
#define UNCERTAIN_NS 100e3F
/* A delay up to this is dispatch time, and says what to expect of positions not yet timed. */
#define DISPATCH_MOST_NS 10000

struct position {
    uint32_t key;
    uint32_t used_at;
    struct usual length;
    struct usual delay;
};

static struct arena memory = {.quota_bytes =
                                  POSITION_LIMIT * sizeof(struct position) + ARENA_CHUNK_BYTES};
static struct position *positions;
static uint32_t uses;
static struct usual any_delay[2]; /* of waits, and of work */

static struct position *find(uint32_t key, bool adds) {
    if (!positions &&
        !(adds && (positions = arena_alloc(&memory, POSITION_LIMIT * sizeof *positions)))) {
        return NULL;
    }
    struct position *set = &positions[(size_t)(key >> 8) * WAYS % POSITION_LIMIT];
    struct position *oldest = set;
    for (struct position *position = set; position < set + WAYS; position++) {
        if (position->key == key) {
            position->used_at = ++uses;
            return position;
        }
        oldest = uses - position->used_at > uses - oldest->used_at ? position : oldest;
    }
    if (adds) {
        *oldest = (struct position){.key = key, .used_at = ++uses};
    }
    return adds ? oldest : NULL;
}

/* A kernel's launches at any position stand in where neither a position nor a site has a sample. */
static struct usual *kernel_length(const struct kernel *kernel, bool adds) {
    struct position *position = find(key_hash(&(struct key){.first = kernel}), adds);
    return position ? &position->length : NULL;
}

static void set_wanted(const struct logged_call *call, float variance) {
    /* A hang is most often in a collective, and only events name it for certain. */
    bool watched = settings.hang_ns && LOAD(call_account(call).kernel->is_collective);
    uint8_t wanted = watched || variance >= UNCERTAIN_NS * UNCERTAIN_NS;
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
    if (usual_learn(&position->length, length_ns) && stands_for > 0 &&
        call->epoch == (uint16_t)LOAD(collected_epoch)) {
        histogram_add_many(&account.kernel->gpu, length_ns, stands_for, &kernel_bucket_memory);
    }
    set_wanted(call, position->length.variance + position->delay.variance);
}

void position_learn_delay(const struct logged_call *call, uint64_t delay_ns) {
    struct position *position = find(call->position, true);
    if (position) {
        usual_learn(&position->delay, delay_ns);
    }
    if (delay_ns <= DISPATCH_MOST_NS) {
        usual_learn(&any_delay[call->flags & CALL_IS_WORK], delay_ns);
    }
}

struct expectation position_expect_length(const struct logged_call *call, double *sum_variance) {
    struct position *position = find(call->position, false);
    struct usual *usual = position ? &position->length : NULL;
    if (!usual || usual->samples == 0) {
        struct account account = call_account(call);
        struct site_estimate *estimate = account.site ? LOAD(account.site->estimate) : NULL;
        usual = estimate && estimate->length.samples ? &estimate->length
                                                     : kernel_length(account.kernel, false);
        set_wanted(call, usual ? usual->variance : UNCERTAIN_NS * UNCERTAIN_NS);
    }
    *sum_variance = usual ? usual_use(usual) : 0;
    return usual ? (struct expectation){usual->mean, usual->variance} : (struct expectation){0, 0};
}

struct expectation position_expect_delay(const struct logged_call *call) {
    const struct position *position = find(call->position, false);
    const struct usual *usual = position && position->delay.samples
                                    ? &position->delay
                                    : &any_delay[call->flags & CALL_IS_WORK];
    return (struct expectation){usual->mean, usual->variance};
}

static void reset_after_fork(void) {
    positions = NULL;
    memset(any_delay, 0, sizeof any_delay);
    arena_release(&memory);
}
AFTER_FORK(reset_after_fork);
